"""Small random image encoders in the files and layouts of their publishers, and what they compute, in plain NumPy."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

STAGES = {"layer1": (3, 8), "layer2": (4, 12), "layer3": (6, 1024)}  # the blocks of each, and its output's width
WIDTH, HEADS, DEPTH = 768, 12, 2


def random_timm_resnet():
    """ResNet-50's layers up to conv4, with few channels. No statistic is left at its default."""
    random, tensors, width = np.random.default_rng(0), {}, 5

    def add(conv, norm, outputs, inputs, size):
        tensors[f"{conv}.weight"] = random.normal(0, 0.1 / size / inputs**0.5, (outputs, inputs, size, size))
        tensors[f"{norm}.weight"], tensors[f"{norm}.bias"] = random.normal([[1], [0.1]], 0.1, (2, outputs))
        tensors[f"{norm}.running_mean"] = random.normal(0, 0.01, outputs)
        tensors[f"{norm}.running_var"] = random.uniform(0.008, 0.012, outputs)  # so small that epsilon matters

    add("conv1", "bn1", width, 3, 7)
    for stage, (blocks, outputs) in STAGES.items():
        add(f"{stage}.0.downsample.0", f"{stage}.0.downsample.1", outputs, width, 1)
        for block in (f"{stage}.{index}" for index in range(blocks)):
            for number, shape in enumerate([(4, width, 1), (4, 4, 3), (outputs, 4, 1)], 1):
                add(f"{block}.conv{number}", f"{block}.bn{number}", *shape)
            width = outputs
    return {name: np.float32(array) for name, array in tensors.items()}


def timm_resnet(w, photo):
    """RGB (224, 224, 3) in 0..255 -> (14, 14, 1024), by torchvision's "v1.5", which strides in the 3×3 layer."""

    def windows(x, size, stride, padding=0.0):
        padded = np.pad(x, [(size // 2,) * 2] * 2 + [(0, 0)], constant_values=padding)
        return sliding_window_view(padded, (size, size), axis=(0, 1))[::stride, ::stride]

    def layer(x, conv, norm, stride=1):
        kernel = w[f"{conv}.weight"]
        x = np.tensordot(windows(x, kernel.shape[-1], stride), kernel, axes=([2, 3, 4], [1, 2, 3]))
        x = (x - w[f"{norm}.running_mean"]) / np.sqrt(w[f"{norm}.running_var"] + 1e-5)
        return x * w[f"{norm}.weight"] + w[f"{norm}.bias"]

    x = (np.float64(photo) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    x = windows(layer(x, "conv1", "bn1", 2).clip(0), 3, 2, -np.inf).max(axis=(3, 4))
    for stage, (blocks, _) in STAGES.items():
        for index in range(blocks):
            block, stride = f"{stage}.{index}", 2 if index == 0 and stage != "layer1" else 1
            y = layer(x, f"{block}.conv1", f"{block}.bn1").clip(0)
            y = layer(y, f"{block}.conv2", f"{block}.bn2", stride).clip(0)
            if index == 0:
                x = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
            x = (x + layer(y, f"{block}.conv3", f"{block}.bn3")).clip(0)
    return x


def random_siglip():
    """The vision tower with two layers and narrow MLPs, under the names that follow `vision_model.`."""
    random, tensors = np.random.default_rng(0), {}

    def dense(prefix, outputs, inputs):
        tensors[f"{prefix}weight"] = random.standard_normal((outputs, inputs), np.float32) / inputs**0.5
        tensors[f"{prefix}bias"] = random.normal(0, 0.3, outputs)

    def norm(name):
        tensors[f"{name}.weight"], tensors[f"{name}.bias"] = random.normal([[1], [0]], 0.2, (2, WIDTH))

    def mlp(name):
        dense(f"{name}.fc1.", 16, WIDTH)
        dense(f"{name}.fc2.", WIDTH, 16)

    tensors["embeddings.patch_embedding.weight"] = random.normal(0, 0.04, (WIDTH, 3, 16, 16))
    tensors["embeddings.patch_embedding.bias"] = random.normal(0, 0.3, WIDTH)
    tensors["embeddings.position_embedding.weight"] = random.normal(0, 0.3, (196, WIDTH))
    for layer in (f"encoder.layers.{depth}" for depth in range(DEPTH)):
        norm(f"{layer}.layer_norm1")
        for part in ("q", "k", "v", "out"):
            dense(f"{layer}.self_attn.{part}_proj.", WIDTH, WIDTH)
        norm(f"{layer}.layer_norm2")
        mlp(f"{layer}.mlp")
    norm("post_layernorm")
    tensors["head.probe"] = random.normal(size=(1, 1, WIDTH))
    dense("head.attention.in_proj_", 3 * WIDTH, WIDTH)
    dense("head.attention.out_proj.", WIDTH, WIDTH)
    norm("head.layernorm")
    mlp("head.mlp")
    return {name: np.float32(array) for name, array in tensors.items()}


def siglip(w, photo):
    """RGB (224, 224, 3) in 0..255 -> the patches (14, 14, 768) and the pooled vector (1, 1, 768)."""

    def dense(x, name):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-6)
        return x * w[f"{name}.weight"] + w[f"{name}.bias"]

    def mlp(x, name):
        h = dense(x, f"{name}.fc1")
        return dense(0.5 * h * (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3))), f"{name}.fc2")

    def attention(*queries_keys_and_values):
        heads = []
        for q, k, v in zip(*(np.split(each, HEADS, axis=1) for each in queries_keys_and_values), strict=True):
            weights = np.exp(q @ k.T / np.sqrt(WIDTH / HEADS))
            heads.append(weights / weights.sum(axis=1, keepdims=True) @ v)
        return np.hstack(heads)

    pixels = (np.float64(photo).transpose(2, 0, 1) / 255 - 0.5) / 0.5
    squares = [pixels[:, y : y + 16, x : x + 16] for y in range(0, 224, 16) for x in range(0, 224, 16)]
    x = np.tensordot(squares, w["embeddings.patch_embedding.weight"], axes=([1, 2, 3], [1, 2, 3]))
    x += w["embeddings.patch_embedding.bias"] + w["embeddings.position_embedding.weight"]
    for layer in (f"encoder.layers.{depth}" for depth in range(DEPTH)):
        y = norm(x, f"{layer}.layer_norm1")
        y = attention(*(dense(y, f"{layer}.self_attn.{part}_proj") for part in "qkv"))
        x += dense(y, f"{layer}.self_attn.out_proj")
        x += mlp(norm(x, f"{layer}.layer_norm2"), f"{layer}.mlp")
    patches = norm(x, "post_layernorm")

    matrices, biases = (np.split(w[f"head.attention.in_proj_{part}"], 3) for part in ("weight", "bias"))
    read = np.float64(w["head.probe"][0]), patches, patches
    x = attention(*(each @ matrix.T + bias for each, matrix, bias in zip(read, matrices, biases, strict=True)))
    x = dense(x, "head.attention.out_proj")
    pooled = x + mlp(norm(x, "head.layernorm"), "head.mlp")
    return {"maps": patches.reshape(14, 14, WIDTH), "pooled": pooled.reshape(1, 1, WIDTH)}
