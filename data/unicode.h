#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <fovea/core/model/class_table.h>

namespace fovea {

/// Unicode's composed form, NFC. macOS stores an accented letter as a letter and an accent, and most programs as one.
/// Text that is not UTF-8 stays as it is.
std::string composed(std::string_view text);

/// The same for names that are the same: composed, and in lower case.
std::string folded(std::string_view name);

/// `ClassTable::find`, whichever Unicode form either side has.
std::optional<int64_t> find_in_any_form(const ClassTable& classes, const std::string& name);

/// UTF-8 of `bytes`, which are in the encoding of that name. Throws InputError, starting with `place`.
std::string decoded_from(const std::string& encoding, std::string bytes, const std::string& place);

}  // namespace fovea
