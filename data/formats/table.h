#pragma once

#include <fovea/data/formats/format.h>
#include <fovea/data/formats/table_file.h>

namespace fovea {

/// A CSV file or a list with an image and its classes in each row. An image may also have several rows.
class TableFormat : public Format {
 public:
  TableOptions table;

  void declare(Fields& fields) override { table.declare(fields); }
  std::vector<std::string> tasks() const override { return {"classification"}; }
  Records read(const std::vector<Source>& sources, const DatasetOptions& options,
               const std::optional<ClassTable>& classes, Problems& problems) const override;
  FoundLayout find_layout(const FileListing& listing, const std::string& task) const override;
  std::string layout_in_words(const std::string&) const override {
    return "a CSV file or a list of images and their labels";
  }
};

/// The tables of labels among the files. `are_named` is whether the user has said that they hold the labels.
FoundLayout find_tables(const FileListing& listing, bool are_named);

}  // namespace fovea
