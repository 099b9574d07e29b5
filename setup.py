from pathlib import Path

from setuptools import find_packages, setup

SERVE = ["fastapi>=0.115", "prometheus-client>=0.20", "uvicorn>=0.30"]
HEIC = ["pillow-heif>=1.9"]
TEST = [*SERVE, *HEIC, "httpx", "hypothesis", "jsonschema", "pytest", "pytest-xdist", "selenium"]

setup(
    name="mmnmt",
    version="0.1.0",
    description="Multimodal neural machine translation with compact bilinear pooling",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0 for the code; non-commercial research and education for the weights in mmnmt_tf/pretrained",
    python_requires=">=3.11,<3.15",  # TensorFlow has no build for 3.15
    packages=[*find_packages(include=["mmnmt_tf*"]), "mmnmt_tf.configs"],
    package_dir={"mmnmt_tf": "mmnmt_tf", "mmnmt_tf.configs": "configs"},
    package_data={
        "mmnmt_tf": ["py.typed", "pretrained/*/*", "training/finetuning/*.txt", "text/real_text/nouns/*.txt"],
        "mmnmt_tf.configs": ["*.yaml", "grids/*.yaml"],
        "mmnmt_tf.serving": ["page/*"],
        "mmnmt_tf.text.review": ["words/*"],
    },
    install_requires=[
        "tensorflow>=2.22,<2.23",
        "tensorflow-text>=2.22,<2.23",
        "keras>=3.16,<3.17",
        "click>=8.2",
        "filelock>=3.16",
        "huggingface_hub>=1.0",
        "ijson>=3.3",
        "lxml>=5.0",
        "matplotlib>=3.9",
        "nltk>=3.9.1",
        "numpy>=2.0",
        "openpyxl>=3.1",
        "pillow>=11.3",
        "pydantic>=2.9,<3",
        "pyyaml>=6.0",
        "sacrebleu>=2.5,<3",
        "sacremoses>=0.2,<0.3",
        "safetensors>=0.5",
        "sentencepiece>=0.2",
        "tensorboard>=2.22",
        "tqdm>=4.66",
    ],
    extras_require={
        "serve": SERVE,
        "heic": HEIC,
        "gpu": ["tensorflow[and-cuda]>=2.22,<2.23"],
        "test": TEST,
        "dev": [*TEST, "mypy", "ruff", "types-openpyxl", "types-PyYAML", "types-tqdm"],
    },
    entry_points={"console_scripts": ["mmnmt = mmnmt_tf.cli:main"]},
)
