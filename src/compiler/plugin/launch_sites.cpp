// A Clang plugin for the device pass, which sees the host code but emits none of it. It writes down the block shapes
// and constant arguments that each kernel is launched with, in the form that ir/launch_hints.hpp describes.
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/Mangle.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include <array>
#include <map>
#include <set>

namespace heddle::compiler {
namespace {

using namespace clang;

using BlockShape = std::array<std::int64_t, 3>;

/// The known integers in a value, by their offsets and sizes in bytes.
using Integers = std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t>;

/// Finds the launches, and which variables and kernels are used in ways that cannot be followed.
class LaunchFinder final : public DynamicRecursiveASTVisitor {
 public:
  llvm::MapVector<const FunctionDecl*, SmallVector<const CUDAKernelCallExpr*, 2>> launches;
  llvm::DenseMap<const FunctionDecl*, SmallVector<const CallExpr*, 2>> calls;

  /// Whether the variable is only ever read, or the function only ever called or launched by name.
  bool is_followed(const ValueDecl& declaration) const {
    return other_uses_.lookup(declaration.getCanonicalDecl()) <= 0;
  }

  /// Whether no other file is likely to name it. Few call into the one that has `main`.
  bool is_private(const ValueDecl& declaration) const { return has_main_ || !declaration.isExternallyVisible(); }

  bool VisitFunctionDecl(FunctionDecl* function) override {
    has_main_ |= function->isMain();
    return true;
  }

  /// Each instance of a template comes by on its own.
  bool TraverseDecl(Decl* declaration) override {
    return !declaration || declaration->isTemplated() || DynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  /// The list as it was written has none of the conversions that tell a read.
  bool TraverseInitListExpr(InitListExpr* list) override {
    if (!list->isSemanticForm()) list = list->getSemanticForm();
    return all_of(list->children(), [&](Stmt* element) { return TraverseStmt(element); });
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
    } else {
      launches[callee].push_back(launch);
    }
    return true;
  }

 private:
  llvm::DenseMap<const Decl*, int> other_uses_;
  bool has_main_ = false;
};

/// Evaluates more than C++ calls constant: `int threads = 256; dim3 block(threads / 2, 2);` has a known value here.
class Evaluator {
 public:
  /// Other files may call a function too. `trusts_public` takes it that they pass what this file does.
  Evaluator(const ASTContext& context, const LaunchFinder& finder, bool trusts_public)
      : context_(context), finder_(finder), trusts_public_(trusts_public) {}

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

  /// Of an integer, or of a struct that is initialised with braces.
  Integers integers(const Expr* expression, int depth = 0) const {
    if (!expression || depth > kDeepest) return {};
    if (const std::optional<std::int64_t> value = integer(expression, depth)) {
      const QualType type = expression->getType();
      return {{{0, context_.getTypeSizeInChars(type).getQuantity()}, type->isBooleanType() ? *value != 0 : *value}};
    }
    const CXXRecordDecl* record = expression->getType()->getAsCXXRecordDecl();
    if (!record || record->isUnion() || record->getNumBases() > 0) return {};
    expression = bare(expression);
    if (const auto* copy = dyn_cast<CXXConstructExpr>(expression))
      return copy->getConstructor()->isCopyOrMoveConstructor() ? integers(copy->getArg(0), depth + 1) : Integers();
    const auto* list = dyn_cast<InitListExpr>(expression);
    if (!list)
      return follow(expression, [&](const Expr* source) { return std::optional(integers(source, depth + 1)); })
          .value_or(Integers());
    Integers found;
    for (const auto [field, initialiser] : zip(record->fields(), list->inits())) {
      if (field->isBitField()) break;
      const std::int64_t start =
          context_.toCharUnitsFromBits(static_cast<std::int64_t>(context_.getFieldOffset(field))).getQuantity();
      for (const auto& [place, value] : integers(initialiser, depth + 1))
        found[{start + place.first, place.second}] = value;
    }
    return found;
  }

  std::optional<std::int64_t> integer(const Expr* expression, int depth = 0) const {
    if (!expression || depth > kDeepest || expression->isValueDependent() ||
        !expression->getType()->isIntegralOrEnumerationType()) {
      return std::nullopt;
    }
    if (Expr::EvalResult result; expression->EvaluateAsInt(result, context_)) return result.Val.getInt().tryExtValue();
    expression = bare(expression);
    if (const auto* operation = dyn_cast<BinaryOperator>(expression)) return arithmetic(*operation, depth + 1);
    return follow(expression, [&](const Expr* source) { return integer(source, depth + 1); });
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
    const bool is_kept =
        variable->getType().getNonReferenceType().isConstQualified() ||
        ((variable->isLocalVarDeclOrParm() || finder_.is_private(*variable)) && finder_.is_followed(*variable));
    const auto* parameter = dyn_cast<ParmVarDecl>(variable);
    if (!is_kept || !parameter) return is_kept ? evaluate(variable->getAnyInitializer()) : std::nullopt;

    const auto* function = dyn_cast<FunctionDecl>(parameter->getDeclContext());
    if (!function || !finder_.is_followed(*function) || !(trusts_public_ || finder_.is_private(*function)))
      return std::nullopt;
    std::set<std::invoke_result_t<Evaluate, const Expr*>> values;
    for (const CallExpr* call : finder_.calls.lookup(function->getCanonicalDecl())) {
      const unsigned position = parameter->getFunctionScopeIndex();
      values.insert(evaluate(position < call->getNumArgs() ? call->getArg(position) : nullptr));
      if (values.size() > 1 || !*values.begin()) return std::nullopt;
    }
    return values.empty() ? std::nullopt : *values.begin();
  }

  std::optional<std::int64_t> arithmetic(const BinaryOperator& operation, int depth) const {
    const std::int64_t left = integer(operation.getLHS(), depth).value_or(-1);
    const std::int64_t right = integer(operation.getRHS(), depth).value_or(-1);
    if (std::min(left, right) < 0 || std::max(left, right) > kLargest) return std::nullopt;
    switch (operation.getOpcode()) {
      case BO_Add:
        return left + right;
      case BO_Sub:
        return left - right;
      case BO_Mul:
        return left * right;
      case BO_Div:
        return right == 0 ? std::nullopt : std::optional(left / right);
      case BO_Shl:
        return right > 32 ? std::nullopt : std::optional(left << right);
      case BO_Shr:
        return right > 32 ? std::nullopt : std::optional(left >> right);
      default:
        return std::nullopt;
    }
  }

  const ASTContext& context_;
  const LaunchFinder& finder_;
  bool trusts_public_;
};

using Launches = ArrayRef<const CUDAKernelCallExpr*>;

void write_shapes(raw_ostream& out, Launches launches, const Evaluator& evaluator) {
  std::set<std::optional<BlockShape>> shapes;
  for (const CUDAKernelCallExpr* launch : launches) {
    // The block is followed by the shared memory and the stream. A launch from a kernel has more before it.
    const unsigned count = launch->getConfig()->getNumArgs();
    shapes.insert(evaluator.shape(count >= 4 ? launch->getConfig()->getArg(count - 3) : nullptr));
  }
  for (const std::optional<BlockShape>& shape : shapes) {
    shape ? out << ' ' << (*shape)[0] << 'x' << (*shape)[1] << 'x' << (*shape)[2] : out << " ?";
  }
}

void write_arguments(raw_ostream& out, Launches launches, const Evaluator& evaluator) {
  for (unsigned position = 0; position < launches.front()->getNumArgs(); ++position) {
    const auto each = map_to_vector(launches, [&](const CUDAKernelCallExpr* launch) {
      return evaluator.integers(position < launch->getNumArgs() ? launch->getArg(position) : nullptr);
    });
    for (const auto& known : each.front()) {
      if (all_of(each, [&](const Integers& other) { return std::ranges::find(other, known) != other.end(); }))
        out << ' ' << position << '+' << known.first.first << ':' << known.first.second << '=' << known.second;
    }
  }
}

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

    const std::unique_ptr<MangleContext> mangler(context.createMangleContext());
    std::error_code error;
    llvm::raw_fd_ostream out(file_, error);
    if (error) return;
    for (const auto& [kernel, launches] : finder.launches) {
      if (mangler->shouldMangleDeclName(kernel)) {
        mangler->mangleName(GlobalDecl(kernel, KernelReferenceKind::Kernel), out);
      } else {
        out << kernel->getName();
      }
      write_shapes(out, launches, Evaluator(context, finder, /*trusts_public=*/true));
      if (finder.is_followed(*kernel)) {
        write_arguments(out, launches, Evaluator(context, finder, /*trusts_public=*/false));
      } else {
        out << " ?";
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
const FrontendPluginRegistry::Add<LaunchSites> kRegistration("launches", "Lists what is constant in launches");

}  // namespace
}  // namespace heddle::compiler
