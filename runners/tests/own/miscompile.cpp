// A pass plugin with a pass that changes nothing, and one that turns additions into subtractions.
// That one also joins the default pipelines.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

using namespace llvm;

namespace {
struct Subtract : PassInfoMixin<Subtract> {
  bool is_enabled;

  static StringRef name() { return "miscompile"; }

  explicit Subtract(bool is_enabled) : is_enabled(is_enabled) {}

  PreservedAnalyses run(Function& function, FunctionAnalysisManager&) const {
    for (Instruction& each : instructions(function)) {
      if (is_enabled && each.getOpcode() == Instruction::FAdd) {
        each.setOperand(1, IRBuilder<>(&each).CreateFNeg(each.getOperand(1)));
      }
    }
    return PreservedAnalyses::none();
  }
};

bool parse(StringRef name, FunctionPassManager& passes, ArrayRef<PassBuilder::PipelineElement>) {
  if (name != "harmless" && name != "miscompile") return false;
  passes.addPass(Subtract(name == "miscompile"));
  return true;
}

void registerPasses(PassBuilder& builder) {
  builder.registerPipelineParsingCallback(parse);
  builder.registerScalarOptimizerLateEPCallback(
      [](FunctionPassManager& passes, OptimizationLevel) { passes.addPass(Subtract(true)); });
}
} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "miscompile", "1", registerPasses};
}
