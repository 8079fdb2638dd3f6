#pragma once

#include <fovea/data/formats/object_format.h>

namespace fovea {

/// Shards of tf.train.Example in any of the schemas of RecordSchema. A source's `labels` is a pattern of their names,
/// and its `images` is needed only for records without pixels.
class TfRecordFormat : public ObjectFormat {
 public:
  std::optional<int> validation_fold;
  std::optional<std::string> image_extension;
  std::vector<std::string> record_classes;

  void declare(Fields& fields) override;
  void complete(Tree& dataset_section) const override;
  std::vector<std::string> tasks() const override { return {"detection", "instances"}; }
  FoundLayout find_layout(const FileListing& listing, const std::string& task) const override;
  std::string layout_in_words(const std::string&) const override { return "TFRecords"; }

 protected:
  void parse(const Source& source, const DatasetOptions& options, bool needs_images, LabelledImages& found,
             Problems& problems) const override;

 private:
  std::vector<Path> shards_of(const Source& source, const DatasetOptions& options) const;
  std::string numbered_class(int64_t id, const DatasetOptions& options, const Path& shard) const;
};

}  // namespace fovea
