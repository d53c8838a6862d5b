// The debug form of errors, such as `ValidationError::InvalidDimension{dim: "block.x", value: 0, max: 1024}`.
#include "core/error_fields.hpp"
#include "core/format.hpp"

namespace heddle {
namespace {

struct Printer {
  static std::string print(std::uint64_t number) { return std::to_string(number); }
  static std::string print(std::string_view text) { return formatted("{:?}", text); }
  static std::string print(CudaRtError code) { return info(code).name; }
  static std::string print(KernelFault::Kind kind) { return std::string(info(kind).name); }
  static std::string print(Dim3 dim) { return formatted("({}, {}, {})", dim.x, dim.y, dim.z); }
  static std::string print(const Diagnostic& d) { return formatted("{}:{}: {:?}", d.file, d.line, d.message); }
  static std::string print(const Backtrace& backtrace) { return "[\n" + backtrace.to_string() + "]"; }

  template <class T>
  static std::string print(const std::optional<T>& value) {
    return value ? print(*value) : "none";
  }
  template <class T>
  static std::string print(const std::vector<T>& items) {
    return "[" + joined(items, ", ", [](const T& item) { return print(item); }) + "]";
  }
  template <HasFields T>
  static std::string print(const T& object) {
    std::vector<std::string> fields;
    for_each_field(object, [&](std::string_view name, const auto& field) {
      fields.push_back(std::string(name) + ": " + print(field));
    });
    std::string text(T::kName);
    if (!fields.empty()) text += "{" + joined(fields, ", ", std::identity()) + "}";
    if constexpr (requires { object.variant; })
      text += "::" + std::visit([](const auto& inner) { return print(inner); }, object.variant);
    return text;
  }
};

}  // namespace

std::string detail::debug_form_of(const Error& error) {
  return std::visit([](const auto& own) { return Printer::print(own); }, error.variant);
}

}  // namespace heddle
