"""The paper's and the lecture notes' equations in float64 NumPy, one sentence at a time, with no short cuts."""

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def log_softmax(x):
    return x - np.logaddexp.reduce(x, axis=-1, keepdims=True)


def rms_norm(rows):
    return np.array([v / np.sqrt(np.mean(v**2) + 1e-5) for v in rows])


def softmax(x):
    return np.exp(log_softmax(x))


def sketch_of_outer_product(a, b, hashes, signs, d):
    sketch = np.zeros(d)
    np.add.at(sketch, np.add.outer(*hashes).astype(int) % d, np.outer(*signs) * np.outer(a, b))
    return sketch


def root_and_norm(x):
    root = np.sign(x) * np.sqrt(np.abs(x))
    return root / np.linalg.norm(root)


class Oracle:
    def __init__(self, config, weights):
        self.config, self.m = config, config.model
        self.w = {
            name.replace("visual/grid/", "visual/"): np.asarray(array, np.float64) for name, array in weights.items()
        }

    def linear(self, name, x):
        return x @ self.w[f"{name}/kernel"] + self.w.get(f"{name}/bias", 0)

    def table(self, role):
        tied = {"none": [], "target": ["predictor/words", "target_embedding"]}.get(
            self.m.tie_embeddings, ["predictor/words", "source_embedding", "target_embedding"]
        )
        (name,) = [f"{each}/table" for each in (tied if role in tied else [role]) if f"{each}/table" in self.w]
        return self.w[name]

    def cell(self, name, x, h, c):
        new, old = self.linear(f"{name}/entry", x), self.linear(f"{name}/recurrent", h)
        if self.m.layer_norm:
            new, old = (
                (z - z.mean()) / np.sqrt(z.var() + 1e-5) * self.w[f"{name}/{part}_norm/gamma"]
                for z, part in ((new, "entry"), (old, "recurrent"))
            )
        new = new + self.w[f"{name}/bias"]
        if self.m.cell == "gru":
            (xz, xr, xn), (hz, hr, hn) = np.split(new, 3), np.split(old, 3)
            z = sigmoid(xz + hz)
            return z * h + (1 - z) * np.tanh(xn + sigmoid(xr + hr) * hn), None
        i, f, g, o = np.split(new + old, 4)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        return sigmoid(o) * np.tanh(c), c

    def run(self, name, xs):
        h = c = np.zeros(self.m.hidden_size)
        states = []
        for x in xs:
            h, c = self.cell(name, x, h, c)
            states.append(h)
        return np.array(states)

    def fuse(self, name, kind, d, normalize, text, visual):
        if kind == "mcb":
            hashes, signs = ([self.w[f"{name}/pooling/{part}/{k}"] for k in (0, 1)] for part in ("hashes", "signs"))
            joined = sketch_of_outer_product(text, visual, hashes, signs, d)
        elif kind == "concat":
            joined = np.concatenate([text, visual])
        else:
            if len(visual) != len(text):
                visual = self.linear(f"{name}/projection", visual)
            joined = text + visual if kind == "sum" else text * visual
        return root_and_norm(joined) if (kind == "mcb" if normalize is None else normalize) else joined

    def fuse_contexts(self, name, text, visual):
        m = self.m
        context = self.fuse(name, m.fusion, m.fusion_size, m.fusion_normalize, text, visual)
        normalized = m.fusion == "mcb" if m.fusion_normalize is None else m.fusion_normalize
        return context / np.sqrt((context**2).mean()) if m.scale_fusion and normalized else context

    def gated(self, words, image):
        if self.m.fusion != "gate" or image is None:
            return words
        found = [softmax(image @ self.linear("visual/query", h) / np.sqrt(image.shape[1])) @ image for h in words]
        found = self.linear("visual/value", rms_norm(found))
        return words + sigmoid(self.linear("visual/gate", np.hstack([words, found]))) * found

    def score(self, modality, s, h):
        name, kind = f"decoder/attention/scorers/{modality}", self.m.scorer
        if kind in ("additive", "deep"):
            hidden = np.tanh(self.linear(f"{name}/key", h) + self.linear("decoder/attention/query", s))
            if kind == "deep":
                hidden = np.tanh(self.linear(f"{name}/second", hidden))
            return self.w[f"{name}/v"][:, 0] @ hidden
        if kind == "multiplicative":
            return s @ self.w[f"{name}/key/kernel"].T @ h
        if kind == "low_rank":
            return s @ self.w[f"{name}/query/kernel"] @ self.w[f"{name}/key/kernel"].T @ h
        if len(h) != len(s):
            h = self.linear(f"{name}/key", h)
        if kind == "dot":
            return s @ h
        w, d = self.w[f"{name}/shared/kernel"].T, np.diag(self.w[f"{name}/diagonal"])
        if kind == "low_rank_diagonal":
            return s @ w.T @ d @ w @ h
        return np.maximum(s @ w.T, 0) @ d @ np.maximum(w @ h, 0)

    def context(self, modality, s, annotations):
        return softmax(np.array([self.score(modality, s, h) for h in annotations])) @ annotations

    def image(self, features, sentence):
        m, features = self.m, np.asarray(features, np.float64)
        if self.config.images.normalize == "l2":
            features = features / np.linalg.norm(features, axis=1, keepdims=True)
        if self.config.images.normalize == "rms":
            features = features / np.sqrt((features**2).mean(axis=1, keepdims=True))
        if m.pre_attention == "none":
            return features
        settings = m.pre_attention, m.pre_attention_size, m.pre_attention_normalize
        pooled = np.array([self.fuse("visual/pre_attention/fusion", *settings, sentence, v) for v in features])
        logits = self.linear(
            "visual/pre_attention/second", np.maximum(self.linear("visual/pre_attention/first", pooled), 0)
        )
        return features * len(features) * softmax(logits[:, 0])[:, None]

    def output(self, o):
        logits = self.table("predictor/words") @ o + self.w["predictor/bias"]
        if self.m.output != "hierarchical":
            return log_softmax(logits)
        size = int(np.ceil(np.sqrt(len(logits))))
        classes = log_softmax(self.linear("predictor/classes", o))
        return np.concatenate([p + log_softmax(logits[k * size : (k + 1) * size]) for k, p in enumerate(classes)])

    def log_probs(self, source, target, features):
        """(len(target), words). `features` is None for a sentence without a photo."""
        m = self.m
        scale = np.sqrt(m.embedding_size) if m.scale_embeddings else 1
        words = scale * self.table("source_embedding")[source]
        for layer in range(m.encoder_layers):
            forward = self.run(f"encoder/stack/{layer}/cells/0", words)
            backward = self.run(f"encoder/stack/{layer}/cells/1", words[::-1])[::-1]
            words, last = np.hstack([forward, backward]), np.concatenate([forward[-1], backward[0]])
        image = self.image(features, last) if m.multimodal and features is not None else None
        words = self.gated(words, image)

        h = c = np.tanh(self.linear("decoder/bridge", last))
        context = np.zeros(len(self.w["decoder/projection/kernel"]) - m.hidden_size - m.embedding_size * m.deep_output)
        rows = []
        for word in scale * self.table("target_embedding")[[0, *target[:-1]]]:
            y, w_in = word, self.w["decoder/word_input/kernel"]
            if m.input_feeding:
                y, w_in = np.concatenate([y, context]), np.vstack([w_in, self.w["decoder/context_input/kernel"]])
            h, c = self.cell("decoder/cell", y @ w_in, h, c)
            context = self.context(0, h, words)
            if m.fusion not in ("none", "gate"):
                visual = self.w["decoder/attention/stand_in"] if image is None else self.context(1, h, image)
                context = self.fuse_contexts("decoder/attention/fusion", context, visual)
            if m.conditional:
                h, c = self.cell("decoder/second_cell", context, h, c)
            read = self.linear("decoder/projection", np.concatenate([h, context, word if m.deep_output else []]))
            rows.append(self.output(np.tanh(read) if m.deep_output else read))
        return np.array(rows)
