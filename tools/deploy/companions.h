#pragma once

#include <fovea/core/base/outputs.h>
#include <fovea/core/compress/reduced_precision.h>
#include <fovea/core/io/onnx/lower.h>
#include <fovea/tools/deploy/nvinfer.h>

namespace fovea {

// The files beside an export. Where one of that name is somebody's or another model's, the export's stem goes before
// it.

/// labels.txt, nvinfer_config.txt and build_engine.sh. It sets the names in `file`.
void write_companions(const Path& onnx, ExportedFile file, const Network& network, const ClassTable& classes,
                      TensorRt target, const Outputs& outputs);

/// Lists the files of an earlier export of that name from the first release, which kept no list.
void adopt_export_of_format_1(const Path& onnx, Outputs& outputs);

/// The ranges by the names that `file` gives their tensors, for the INT8 calibrator of TensorRT 10 and older.
std::string calibration_cache(const ValueRanges& ranges, const OnnxFile& file, TensorRt target);

}  // namespace fovea
