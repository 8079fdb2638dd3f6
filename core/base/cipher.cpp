#include <fovea/core/base/cipher.h>

namespace fovea {

// A changed byte or two in the signature leave it an encrypted file, which can then be called damaged.
bool is_encrypted(const InputFile& file) {
  const std::string head = file.head(Cipher::signature.size());
  size_t matching = 0;
  for (size_t index = 0; index < head.size(); ++index) matching += head[index] == Cipher::signature[index] ? 1 : 0;
  return matching + 2 >= Cipher::signature.size();
}

InputFile open_with_key(const Path& path, const Key& key) {
  InputFile file(path);
  if (!is_encrypted(file)) return file;
  if (!key)
    throw KeyError(path.string() + ": is encrypted, and no key was given",
                   "give it with -k KEY, --key-file FILE or FOVEA_KEY");
  return {path, key->decrypt(file)};
}

void write_with_key(std::string_view bytes, const Key& key, AtomicFile& file) {
  if (key) return file.write(key->encrypt(bytes));
  file.write(bytes);
}

}  // namespace fovea
