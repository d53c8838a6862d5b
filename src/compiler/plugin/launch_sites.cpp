// A Clang plugin for the device pass, which sees the host code but emits none of it. It writes down the shapes of the
// blocks that each kernel is launched with, in the form that ir/block_shapes.hpp describes.
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/Mangle.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

#include <array>
#include <set>

namespace heddle::compiler {
namespace {

using namespace clang;

using BlockShape = std::array<std::int64_t, 3>;

/// Finds the launches, and which variables and kernels are used in ways that cannot be followed.
class LaunchFinder final : public DynamicRecursiveASTVisitor {
 public:
  llvm::MapVector<const FunctionDecl*, SmallVector<const Expr*, 2>> blocks;
  llvm::DenseMap<const FunctionDecl*, SmallVector<const CallExpr*, 2>> calls;

  /// Whether the variable is only ever read, or the function only ever called or launched by name.
  bool is_followed(const ValueDecl& declaration) const {
    return other_uses_.lookup(declaration.getCanonicalDecl()) <= 0;
  }

  /// Each instance of a template comes by on its own.
  bool TraverseDecl(Decl* declaration) override {
    return !declaration || declaration->isTemplated() || DynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  bool VisitDeclRefExpr(DeclRefExpr* use) override {
    ++other_uses_[use->getDecl()->getCanonicalDecl()];
    return true;
  }

  bool VisitImplicitCastExpr(ImplicitCastExpr* cast) override {
    const bool reads = cast->getCastKind() == CK_LValueToRValue ||
                       (cast->getCastKind() == CK_NoOp && cast->getType().isConstQualified());
    if (!reads) return true;
    const Expr* whole = cast->getSubExpr()->IgnoreParens();
    if (const auto* member = dyn_cast<MemberExpr>(whole)) whole = member->getBase()->IgnoreParens();
    if (const auto* use = dyn_cast<DeclRefExpr>(whole)) --other_uses_[use->getDecl()->getCanonicalDecl()];
    return true;
  }

  bool VisitCallExpr(CallExpr* call) override {
    const FunctionDecl* callee = call->getDirectCallee();
    if (!callee || call->isInstantiationDependent() || isa<CXXOperatorCallExpr>(call)) return true;
    callee = callee->getCanonicalDecl();
    --other_uses_[callee];
    const auto* launch = dyn_cast<CUDAKernelCallExpr>(call);
    if (!launch) {
      calls[callee].push_back(call);
    } else if (const unsigned count = launch->getConfig()->getNumArgs(); count >= 4) {
      // The block is followed by the shared memory and the stream. A launch from a kernel has more before it.
      blocks[callee].push_back(launch->getConfig()->getArg(count - 3));
    }
    return true;
  }

 private:
  llvm::DenseMap<const Decl*, int> other_uses_;
};

/// Evaluates more than C++ calls constant: `int threads = 256; dim3 block(threads / 2, 2);` has a known value here.
class Evaluator {
 public:
  Evaluator(const ASTContext& context, const LaunchFinder& finder) : context_(context), finder_(finder) {}

  std::optional<BlockShape> shape(const Expr* expression, int depth = 0) const {
    if (!expression || depth > kDeepest) return std::nullopt;
    expression = bare(expression);
    const auto* construction = dyn_cast<CXXConstructExpr>(expression);
    if (!construction) return follow(expression, [&](const Expr* source) { return shape(source, depth + 1); });
    if (construction->getConstructor()->isCopyOrMoveConstructor()) return shape(construction->getArg(0), depth + 1);
    BlockShape extents{};
    if (construction->getNumArgs() != extents.size()) return std::nullopt;
    for (const auto& [extent, argument] : zip(extents, construction->arguments())) {
      const std::optional<std::int64_t> value = integer(argument, depth + 1);
      if (!value) return std::nullopt;
      extent = *value;
    }
    return extents;
  }

 private:
  /// A variable may name itself in its initialiser.
  static constexpr int kDeepest = 12;
  static constexpr std::int64_t kLargest = 1 << 30;

  static const Expr* bare(const Expr* expression) {
    for (const Expr* outer = nullptr; outer != expression;) {
      outer = std::exchange(expression, expression->IgnoreImplicit()->IgnoreParenCasts());
    }
    return expression;
  }

  /// The value of the variable that `use` names, if it keeps its first one. That of a parameter must be the same at
  /// every call.
  template <class Evaluate>
  std::invoke_result_t<Evaluate, const Expr*> follow(const Expr* use, Evaluate evaluate) const {
    const auto* reference = dyn_cast<DeclRefExpr>(use);
    const auto* variable = reference ? dyn_cast<VarDecl>(reference->getDecl()) : nullptr;
    if (!variable) return std::nullopt;
    const bool is_kept = variable->getType().getNonReferenceType().isConstQualified() ||
                         (variable->isLocalVarDeclOrParm() && finder_.is_followed(*variable));
    const auto* parameter = dyn_cast<ParmVarDecl>(variable);
    if (!is_kept || !parameter) return is_kept ? evaluate(variable->getAnyInitializer()) : std::nullopt;

    const auto* function = dyn_cast<FunctionDecl>(parameter->getDeclContext());
    if (!function || !finder_.is_followed(*function)) return std::nullopt;
    std::set<std::invoke_result_t<Evaluate, const Expr*>> values;
    for (const CallExpr* call : finder_.calls.lookup(function->getCanonicalDecl())) {
      const unsigned position = parameter->getFunctionScopeIndex();
      values.insert(evaluate(position < call->getNumArgs() ? call->getArg(position) : nullptr));
      if (values.size() > 1 || !*values.begin()) return std::nullopt;
    }
    return values.empty() ? std::nullopt : *values.begin();
  }

  std::optional<std::int64_t> integer(const Expr* expression, int depth) const {
    if (!expression || depth > kDeepest || expression->isValueDependent() ||
        !expression->getType()->isIntegralOrEnumerationType()) {
      return std::nullopt;
    }
    if (Expr::EvalResult result; expression->EvaluateAsInt(result, context_)) return result.Val.getInt().tryExtValue();
    expression = bare(expression);
    if (const auto* operation = dyn_cast<BinaryOperator>(expression)) return arithmetic(*operation, depth + 1);
    return follow(expression, [&](const Expr* source) { return integer(source, depth + 1); });
  }

  std::optional<std::int64_t> arithmetic(const BinaryOperator& operation, int depth) const {
    const std::int64_t left = integer(operation.getLHS(), depth).value_or(0);
    const std::int64_t right = integer(operation.getRHS(), depth).value_or(0);
    if (std::min(left, right) <= 0 || std::max(left, right) > kLargest) return std::nullopt;
    switch (operation.getOpcode()) {
      case BO_Add:
        return left + right;
      case BO_Sub:
        return left - right;
      case BO_Mul:
        return left * right;
      case BO_Div:
        return left / right;
      default:
        return std::nullopt;
    }
  }

  const ASTContext& context_;
  const LaunchFinder& finder_;
};

class LaunchWriter final : public ASTConsumer {
 public:
  LaunchWriter(const SourceManager& sources, std::string file) : sources_(sources), file_(std::move(file)) {}

  bool HandleTopLevelDecl(DeclGroupRef group) override {
    for (Decl* declaration : group) {
      if (!sources_.isInSystemHeader(declaration->getLocation())) declarations_.push_back(declaration);
    }
    return true;
  }

  void HandleTranslationUnit(ASTContext& context) override {
    if (context.getDiagnostics().hasErrorOccurred()) return;
    LaunchFinder finder;
    for (Decl* declaration : declarations_) finder.TraverseDecl(declaration);
    const Evaluator evaluator(context, finder);
    const std::unique_ptr<MangleContext> mangler(context.createMangleContext());
    std::error_code error;
    llvm::raw_fd_ostream out(file_, error);
    if (error) return;
    for (const auto& [kernel, blocks] : finder.blocks) {
      std::set<std::optional<BlockShape>> shapes;
      if (!finder.is_followed(*kernel)) shapes.insert(std::nullopt);
      for (const Expr* block : blocks) shapes.insert(evaluator.shape(block));

      if (mangler->shouldMangleDeclName(kernel)) {
        mangler->mangleName(GlobalDecl(kernel, KernelReferenceKind::Kernel), out);
      } else {
        out << kernel->getName();
      }
      for (const std::optional<BlockShape>& shape : shapes) {
        shape ? out << ' ' << (*shape)[0] << 'x' << (*shape)[1] << 'x' << (*shape)[2] : out << " ?";
      }
      out << '\n';
    }
  }

 private:
  const SourceManager& sources_;
  std::string file_;
  std::vector<Decl*> declarations_;
};

/// Its one argument is the file to write.
class LaunchSites final : public PluginASTAction {
 protected:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler, StringRef) override {
    return std::make_unique<LaunchWriter>(compiler.getSourceManager(), file_);
  }
  bool ParseArgs(const CompilerInstance&, const std::vector<std::string>& arguments) override {
    if (arguments.size() == 1) file_ = arguments.front();
    return !file_.empty();
  }
  ActionType getActionType() override { return AddBeforeMainAction; }

 private:
  std::string file_;
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): Clang finds a plugin in no other way.
const FrontendPluginRegistry::Add<LaunchSites> kRegistration("launches", "Lists the block shapes of launches");

}  // namespace
}  // namespace heddle::compiler
