"""Hugging Face's SegFormers, in the sizes of the paper."""

from transformers import SegformerConfig

DEPTHS = [[2, 2, 2, 2], [2, 2, 2, 2], [3, 4, 6, 3], [3, 4, 18, 3], [3, 8, 27, 3], [3, 6, 40, 3]]


def config_of(variant, classes, **more):
    return SegformerConfig(
        num_labels=classes,
        depths=DEPTHS[variant],
        hidden_sizes=[32, 64, 160, 256] if variant == 0 else [64, 128, 320, 512],
        decoder_hidden_size=256 if variant < 2 else 768,
        **more,
    )
