#pragma once

#include <fovea/tools/workflows/model_file.h>

namespace fovea {

/// Writes a checkpoint that was loaded on the CPU as ONNX, with labels.txt beside it. It is proved on validation images
/// of `spec` where there is one, and on synthetic ones otherwise.
void export_model(const LoadedModel& model, const Path& output, const Spec* spec = nullptr);

/// The run's best checkpoint to export/model.onnx in its results folder. Returns that path.
Path export_model(const Spec& spec);

/// export/model.onnx of the run that `checkpoint` lies in; for a checkpoint elsewhere, its own name with ".onnx".
Path default_export_path(const Path& checkpoint);

}  // namespace fovea
