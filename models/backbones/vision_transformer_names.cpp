#include <fmt/format.h>

#include <fovea/models/backbones/vision_transformer.h>

namespace fovea {

namespace {

/// `naming` with the renames of every block, which the library calls `foreign_blocks`.N.
Naming with_blocks(Naming naming, const char* foreign_blocks, int64_t depth, const std::vector<Rename>& in_block) {
  for (int64_t block = 0; block < depth; ++block) {
    const Rename whole{fmt::format("blocks.{}", block), fmt::format("{}.{}", foreign_blocks, block)};
    naming.renames.push_back(whole);
    for (Rename part : in_block) {
      part.own.insert(0, whole.own + ".");
      part.foreign.insert(0, whole.foreign + ".");
      naming.renames.push_back(part);
    }
  }
  return naming;
}

}  // namespace

std::vector<Naming> vision_transformer_namings(const TransformerShape& shape) {
  const Naming timm{"timm", {{"embed", "patch_embed.proj"}, {"class_token", "cls_token"}, {"positions", "pos_embed"}}};
  const std::vector<Rename> in_timms_block{{.own = "attention.query", .foreign = "attn.qkv", .part = 0, .parts = 3},
                                           {.own = "attention.key", .foreign = "attn.qkv", .part = 1, .parts = 3},
                                           {.own = "attention.value", .foreign = "attn.qkv", .part = 2, .parts = 3},
                                           {"attention.output", "attn.proj"},
                                           {"expand", "mlp.fc1"},
                                           {"project", "mlp.fc2"},
                                           {"scale1", "ls1.gamma"},
                                           {"scale2", "ls2.gamma"}};
  const Naming transformers{.library = "Hugging Face",
                            .renames = {{"embed", "embeddings.patch_embeddings.projection"},
                                        {"class_token", "embeddings.cls_token"},
                                        {"positions", "embeddings.position_embeddings"},
                                        {"norm", "layernorm"}},
                            .beside = {"embeddings.mask_token"}};
  std::vector<Rename> in_its_block{{"attention", "attention.attention"},
                                   {"attention.output", "attention.output.dense"}};
  if (shape.is_dinov2) {
    in_its_block.insert(in_its_block.end(), {{"expand", "mlp.fc1"},
                                             {"project", "mlp.fc2"},
                                             {"scale1", "layer_scale1.lambda1"},
                                             {"scale2", "layer_scale2.lambda1"}});
  } else {
    in_its_block.insert(in_its_block.end(), {{"expand", "intermediate.dense"},
                                             {"project", "output.dense"},
                                             {"norm1", "layernorm_before"},
                                             {"norm2", "layernorm_after"}});
  }
  return {with_blocks(timm, "blocks", shape.depth, in_timms_block),
          with_blocks(transformers, "encoder.layer", shape.depth, in_its_block)};
}

}  // namespace fovea
