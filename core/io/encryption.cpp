#include <mutex>

#include <sodium.h>

#include <fovea/core/base/cipher.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/io/encryption.h>

namespace fovea {

namespace {

using Bytes32 = std::array<unsigned char, 32>;
using Salt = std::array<unsigned char, crypto_pwhash_SALTBYTES>;

/// The checksum needs no key and the verifier no content, which tells a damaged file from a wrong key.
struct EncryptionHeader {
  static constexpr unsigned char current_version = 1;

  std::array<char, Cipher::signature.size()> signature{};
  unsigned char version = current_version;
  Salt salt{};
  Bytes32 verifier{};
  std::array<unsigned char, crypto_aead_xchacha20poly1305_ietf_NPUBBYTES> nonce{};
  Bytes32 checksum{};  ///< BLAKE2b of all before it

  const unsigned char* bytes() const { return reinterpret_cast<const unsigned char*>(this); }
  Bytes32 own_checksum() const {
    Bytes32 hash{};
    crypto_generichash(hash.data(), hash.size(), bytes(), offsetof(EncryptionHeader, checksum), nullptr, 0);
    return hash;
  }
};
static_assert(sizeof(EncryptionHeader) == 121);

class SodiumCipher : public Cipher {
 public:
  explicit SodiumCipher(std::string_view password) : password_(password) {
    randombytes_buf(own_salt_.data(), own_salt_.size());
  }
  ~SodiumCipher() override {
    sodium_memzero(password_.data(), password_.size());
    for (auto& entry : derived_) sodium_memzero(&entry.second, sizeof(entry.second));
  }
  SodiumCipher(const SodiumCipher&) = delete;
  SodiumCipher& operator=(const SodiumCipher&) = delete;

  std::string encrypt(std::string_view plain) const override {
    const Derived& derived = derive(own_salt_);
    EncryptionHeader header{.salt = own_salt_, .verifier = derived.verifier};
    signature.copy(header.signature.data(), signature.size());
    randombytes_buf(header.nonce.data(), header.nonce.size());
    header.checksum = header.own_checksum();
    std::string sealed(sizeof(header) + plain.size() + tag_bytes, '\0');
    std::memcpy(sealed.data(), &header, sizeof(header));
    crypto_aead_xchacha20poly1305_ietf_encrypt(reinterpret_cast<unsigned char*>(sealed.data()) + sizeof(header),
                                               nullptr, reinterpret_cast<const unsigned char*>(plain.data()),
                                               plain.size(), header.bytes(), sizeof(header), nullptr,
                                               header.nonce.data(), derived.key.data());
    return sealed;
  }

  std::string decrypt(const InputFile& file) const override {
    const auto damaged = [&](const char* how) {
      return InputError(fmt::format("{}: is damaged: {}", file.path().string(), how), "copy it again");
    };
    EncryptionHeader header;
    if (file.size() < sizeof(header) + tag_bytes) throw damaged("it is cut short");
    file.read(0, &header, sizeof(header));
    if (header.checksum != header.own_checksum()) throw damaged("its header does not match its checksum");
    if (header.version != EncryptionHeader::current_version)
      throw KeyError(fmt::format("{}: is encrypted in format {}, which is later than this Fovea's",
                                 file.path().string(), header.version),
                     "use the Fovea that wrote it, or a newer one");
    const Derived& derived = derive(header.salt);
    if (sodium_memcmp(derived.verifier.data(), header.verifier.data(), header.verifier.size()) != 0)
      throw KeyError(file.path().string() + ": was encrypted with another key",
                     "give the key that it was written with; a lost one cannot be recovered");

    std::string content(file.size() - sizeof(header), '\0');
    file.read(sizeof(header), content.data(), content.size());
    auto* in_place = reinterpret_cast<unsigned char*>(content.data());
    if (crypto_aead_xchacha20poly1305_ietf_decrypt(in_place, nullptr, nullptr, in_place, content.size(), header.bytes(),
                                                   sizeof(header), header.nonce.data(), derived.key.data()) != 0)
      throw damaged("the key is right, but the content was changed or cut short");
    content.resize(content.size() - tag_bytes);
    return content;
  }

 private:
  static constexpr size_t tag_bytes = crypto_aead_xchacha20poly1305_ietf_ABYTES;

  struct Derived {
    Bytes32 key;
    Bytes32 verifier;
  };

  /// The costs belong to the format's version, so no file can ask for more.
  const Derived& derive(const Salt& salt) const {
    const std::scoped_lock lock(mutex_);
    if (const auto found = derived_.find(salt); found != derived_.end()) return found->second;
    Derived derived{};
    if (crypto_pwhash(reinterpret_cast<unsigned char*>(&derived), sizeof(derived), password_.data(), password_.size(),
                      salt.data(),
                      /*opslimit=*/3, /*memlimit=*/size_t{64} << 20, crypto_pwhash_ALG_ARGON2ID13) != 0)
      throw std::bad_alloc();
    return derived_[salt] = derived;
  }

  std::string password_;
  Salt own_salt_{};
  mutable std::mutex mutex_;
  mutable std::map<Salt, Derived> derived_;
};

}  // namespace

Key make_key(std::string_view password) {
  if (password.empty())
    throw InputError("the key is empty",
                     "check that the variable or file that holds it is set; to encrypt nothing, give none");
  if (sodium_init() < 0) throw RunError("libsodium cannot start");
  return std::make_shared<SodiumCipher>(password);
}

}  // namespace fovea
