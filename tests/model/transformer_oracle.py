"""The Transformer and the gate in float64 NumPy: one sentence, one query and one head at a time."""

import numpy as np

from tests.model.oracle import Oracle, rms_norm, softmax


def sinusoids(count, width):
    angles = np.array([[place / 10_000 ** (2 * k / width) for k in range(width // 2)] for place in range(count)])
    return np.hstack([np.sin(angles), np.cos(angles)])


class TransformerOracle(Oracle):
    def attend(self, name, query, memory):
        q, k, v = (
            np.split(self.linear(f"{name}/{part}", x), self.m.heads, axis=-1)
            for part, x in (("query", query), ("key", memory), ("value", memory))
        )
        return np.concatenate([softmax(k[h] @ q[h] / np.sqrt(len(q[h]))) @ v[h] for h in range(self.m.heads)])

    def feed_forward(self, name, x):
        return self.linear(f"{name}/feed_forward/second", np.maximum(self.linear(f"{name}/feed_forward/first", x), 0))

    def embedded(self, role, ids):
        scale = np.sqrt(self.m.embedding_size) if self.m.scale_embeddings else 1
        return scale * self.table(role)[ids] + sinusoids(len(ids), self.m.embedding_size)

    def log_probs(self, source, target, features):
        m, x = self.m, self.embedded("source_embedding", source)
        for name in (f"encoder/stack/{depth}" for depth in range(m.encoder_layers)):
            y = rms_norm(x)
            x = x + [self.linear(f"{name}/self_output", self.attend(f"{name}/self_attention", query, y)) for query in y]
            x = x + self.feed_forward(name, rms_norm(x))
        words = rms_norm(x)
        image = self.image(features, words.mean(axis=0)) if m.multimodal and features is not None else None
        words = self.gated(words, image)

        x = self.embedded("target_embedding", [0, *target[:-1]])
        for depth in range(m.decoder_layers):
            name = f"decoder/stack/{depth}"
            y = rms_norm(x)
            so_far = [self.attend(f"{name}/self_attention", y[t], y[: t + 1]) for t in range(len(y))]
            x = x + self.linear(f"{name}/self_output", np.array(so_far))
            fuses = m.fusion not in ("none", "gate") and depth == m.decoder_layers - 1
            contexts = [self.cross(name, query, words, image, fuses) for query in rms_norm(x)]
            x = x + self.linear(f"{name}/context_output", np.array(contexts))
            x = x + self.feed_forward(name, rms_norm(x))
        return np.array([self.output(row) for row in rms_norm(x) * self.w["decoder/gain"]])

    def cross(self, name, query, words, image, fuses):
        context = self.attend(f"{name}/word_attention", query, words)
        if not fuses:
            return context
        visual = self.w[f"{name}/stand_in"] if image is None else self.attend(f"{name}/image_attention", query, image)
        return self.fuse_contexts(f"{name}/fusion", context, visual)


def oracle_for(config, weights):
    return (TransformerOracle if config.model.architecture == "transformer" else Oracle)(config, weights)
