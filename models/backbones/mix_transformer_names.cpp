#include <fmt/format.h>

#include <fovea/models/backbones/mix_transformer.h>

namespace fovea {
namespace {

/// In the patterns, {0} is the stage counted from 0, {1} the stage counted from 1, and {2} the block.
struct LibraryNames {
  const char* library;
  const char* embed;
  const char* embed_norm;
  const char* norm;
  const char* block;
  std::vector<Rename> in_block;
};

std::vector<LibraryNames> mix_transformer_libraries() {
  LibraryNames mmsegmentation{.library = "MMSegmentation",
                              .embed = "layers.{0}.0.projection",
                              .embed_norm = "layers.{0}.0.norm",
                              .norm = "layers.{0}.2",
                              .block = "layers.{0}.1.{2}",
                              .in_block = {{"attention.output", "attn.attn.out_proj"},
                                           {"attention.reduce", "attn.sr"},
                                           {"attention.reduced_norm", "attn.norm"},
                                           {"mlp.expand", "ffn.layers.0"},
                                           {"mlp.depthwise", "ffn.layers.1"},
                                           {"mlp.project", "ffn.layers.4"}}};
  for (int part = 0; const char* projection : {"query", "key", "value"}) {
    for (const char* kind : {"weight", "bias"}) {
      mmsegmentation.in_block.push_back({.own = fmt::format("attention.{}.{}", projection, kind),
                                         .foreign = fmt::format("attn.attn.in_proj_{}", kind),
                                         .part = part,
                                         .parts = 3});
    }
    ++part;
  }
  return {{.library = "Hugging Face",
           .embed = "patch_embeddings.{0}.proj",
           .embed_norm = "patch_embeddings.{0}.layer_norm",
           .norm = "layer_norm.{0}",
           .block = "block.{0}.{2}",
           .in_block = {{"norm1", "layer_norm_1"},
                        {"norm2", "layer_norm_2"},
                        {"attention", "attention.self"},
                        {"attention.output", "attention.output.dense"},
                        {"attention.reduce", "attention.self.sr"},
                        {"attention.reduced_norm", "attention.self.layer_norm"},
                        {"mlp.expand", "mlp.dense1"},
                        {"mlp.depthwise", "mlp.dwconv.dwconv"},
                        {"mlp.project", "mlp.dense2"}}},
          // Its files keep the names above, but its state dicts have these.
          {.library = "transformers 5",
           .embed = "stages.{0}.patch_embeddings.proj",
           .embed_norm = "stages.{0}.patch_embeddings.layer_norm",
           .norm = "stages.{0}.layer_norm",
           .block = "stages.{0}.blocks.{2}",
           .in_block = {{"norm1", "layernorm_before"},
                        {"norm2", "layernorm_after"},
                        {"attention.query", "attention.q_proj"},
                        {"attention.key", "attention.k_proj"},
                        {"attention.value", "attention.v_proj"},
                        {"attention.output", "attention.o_proj"},
                        {"attention.reduce", "attention.sequence_reduction.sequence_reduction"},
                        {"attention.reduced_norm", "attention.sequence_reduction.layer_norm"},
                        {"mlp.expand", "mlp.fc1"},
                        {"mlp.depthwise", "mlp.dwconv.dwconv"},
                        {"mlp.project", "mlp.fc2"}}},
          {.library = "the original SegFormer",
           .embed = "patch_embed{1}.proj",
           .embed_norm = "patch_embed{1}.norm",
           .norm = "norm{1}",
           .block = "block{1}.{2}",
           .in_block = {{"attention.query", "attn.q"},
                        {.own = "attention.key", .foreign = "attn.kv", .part = 0, .parts = 2},
                        {.own = "attention.value", .foreign = "attn.kv", .part = 1, .parts = 2},
                        {"attention.output", "attn.proj"},
                        {"attention.reduce", "attn.sr"},
                        {"attention.reduced_norm", "attn.norm"},
                        {"mlp.expand", "mlp.fc1"},
                        {"mlp.depthwise", "mlp.dwconv.dwconv"},
                        {"mlp.project", "mlp.fc2"}}},
          mmsegmentation};
}

}  // namespace

std::vector<Naming> mix_transformer_namings(const std::array<int, 4>& depths) {
  std::vector<Naming> namings;
  for (const LibraryNames& names : mix_transformer_libraries()) {
    std::vector<Rename>& renames = namings.emplace_back(Naming{names.library}).renames;
    for (size_t stage = 0; stage < depths.size(); ++stage) {
      const auto filled = [&](const char* pattern, int block = 0) {
        return fmt::format(fmt::runtime(pattern), stage, stage + 1, block);
      };
      renames.push_back({filled("stages.{0}.embed"), filled(names.embed)});
      renames.push_back({filled("stages.{0}.embed_norm"), filled(names.embed_norm)});
      renames.push_back({filled("stages.{0}.norm"), filled(names.norm)});
      for (int block = 0; block < depths[stage]; ++block) {
        const Rename whole{filled("stages.{0}.blocks.{2}", block), filled(names.block, block)};
        renames.push_back(whole);
        for (const Rename& part : names.in_block) {
          renames.push_back({.own = whole.own + "." + part.own,
                             .foreign = whole.foreign + "." + part.foreign,
                             .part = part.part,
                             .parts = part.parts});
        }
      }
    }
  }
  return namings;
}

}  // namespace fovea
