// Fovea's command line with one more format, `dataset.format: csv`, for detectors of boxes. A source's `labels` is a
// file with a line for each box: image,class,left,top,right,bottom
#include <iostream>

#include <fovea/fovea.h>

namespace {

class CsvFormat : public fovea::ObjectFormat {
 protected:
  // Only parsing is needed. The base class matches the classes, and checks the boxes against the images.
  void parse(const fovea::Source& source, const fovea::DatasetOptions&, bool /*needs_images*/,
             fovea::LabelledImages& found, fovea::Problems& problems) const override {
    if (!source.labels) throw fovea::InputError(source.key + ".labels is not set", "give the CSV file");
    const fovea::Path& file = *source.labels;
    std::map<fovea::Path, std::vector<fovea::LabelledObject>> by_image;
    int64_t number = 0;
    for (const std::string& line : fovea::lines_of(fovea::read_file(file))) {
      const std::string place = file.string() + ":" + std::to_string(++number);
      if (line.empty()) continue;
      const std::vector<std::string> fields = fovea::split(line, ',');
      const fovea::Path image = source.images / fields.at(0);
      problems.attempt(fovea::kinds::unreadable_labels, image, [&] {
        if (fields.size() != 6) throw fovea::InputError(place + ": needs 6 fields");
        const auto edge = [&](size_t index) { return fovea::parse_number(fields[index]).value_or(NAN); };
        const fovea::Box box{edge(2), edge(3), edge(4), edge(5)};
        fovea::require_ordered(box, place, "fields 3 to 6 are left, top, right and bottom");
        by_image[image].push_back({.name = found.name_index(fields[1]), .box = box, .place = number});
      });
    }
    for (auto& [image, objects] : by_image)
      found.images.push_back({.image = image, .labels = file, .objects = std::move(objects)});
  }
};

}  // namespace

int main(int argc, char** argv) try {
  fovea::formats().add<CsvFormat>("csv");
  return fovea::main(argc, argv);
} catch (const std::exception& error) {
  std::cerr << fovea::describe(error) << '\n';
  return 1;
}
