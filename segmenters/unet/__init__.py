"""A small U-Net, run by onnxruntime and trained by PyTorch."""

from fundusbench.segmenters.unet.segmenter import UNet

__all__ = ["UNet"]
