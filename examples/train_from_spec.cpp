// Trains, evaluates and exports: train_from_spec SPEC [KEY=VALUE...]
#include <iostream>

#include <fovea/fovea.h>

int main(int argc, char** argv) try {
  if (argc < 2) throw fovea::InputError("a spec is needed");
  const fovea::Spec spec = fovea::read_spec(argv[1], {argv + 2, argv + argc});
  std::cout << fovea::train(spec).summary << '\n';
  std::cout << fovea::describe(fovea::evaluate(spec).values) << '\n';
  std::cout << fovea::export_model(spec).string() << '\n';
} catch (const std::exception& error) {
  std::cerr << fovea::describe(error) << '\n';
  return 1;
}
