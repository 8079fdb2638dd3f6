# The references that `./run parity` compares Fovea with. Fovea itself needs none of it.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch=2.10.0=cpu_mkl*
  - torchvision=0.25
  - timm=1.0
  - transformers=5.17
  - safetensors=0.8
  - onnx=1.21
  - onnxruntime=1.26
  - tensorboard=2.20
  - pycocotools=2.0
  - scikit-learn=1
  - jsonschema=4
  - pyyaml=6
  - pytest=9.1
  - openmpi=5.0
