#pragma once

#include <type_traits>
#include <utility>

namespace heddle {

template <class Signature>
class FunctionRef;

/// A callable that the caller keeps alive. Unlike std::function it never allocates.
template <class R, class... P>
class FunctionRef<R(P...)> {
 public:
  template <class F>
    requires std::is_invocable_r_v<R, const F&, P...>
  FunctionRef(const F& function)
      : function_(&function), call_([](const void* erased, P... arguments) -> R {
          return (*static_cast<const F*>(erased))(std::forward<P>(arguments)...);
        }) {}

  R operator()(P... arguments) const { return call_(function_, std::forward<P>(arguments)...); }

 private:
  const void* function_;
  R (*call_)(const void*, P...);
};

}  // namespace heddle
