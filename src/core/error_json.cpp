// Errors as JSON. A struct is an object of its fields; an error type adds one member, named after its variant.
#include <nlohmann/json.hpp>

#include "core/error_fields.hpp"

namespace heddle {
namespace {

using Json = nlohmann::json;

struct Writer {
  static Json write(std::uint64_t number) { return number; }
  static Json write(std::string_view text) { return text; }
  static Json write(CudaRtError code) { return info(code).name; }
  static Json write(KernelFault::Kind kind) { return info(kind).name; }
  static Json write(Dim3 dim) { return {{"x", dim.x}, {"y", dim.y}, {"z", dim.z}}; }
  static Json write(const Diagnostic& d) { return {{"file", d.file}, {"line", d.line}, {"message", d.message}}; }
  static Json write(const Backtrace& backtrace) { return write(backtrace.frames); }

  template <class T>
  static Json write(const std::optional<T>& value) {
    return value ? write(*value) : Json();
  }
  template <class T>
  static Json write(const std::vector<T>& items) {
    Json array = Json::array();
    for (const T& item : items) array.push_back(write(item));
    return array;
  }
  template <HasFields T>
  static Json write(const T& object) {
    Json json = Json::object();
    const auto add = [&](std::string_view name, const auto& value) { json[std::string(name)] = write(value); };
    for_each_field(object, add);
    if constexpr (requires { object.variant; })
      std::visit([&](const auto& inner) { add(inner.kName, inner); }, object.variant);
    return json;
  }
};

/// Throws Malformed or Json::exception for a document of the wrong shape.
struct Reader {
  struct Malformed : std::exception {};

  static void require(bool condition) {
    if (!condition) throw Malformed();
  }
  template <std::unsigned_integral T>
  static void read(const Json& json, T& number) {
    require(json.is_number_unsigned() && std::in_range<T>(json.get<std::uint64_t>()));
    number = json.get<T>();
  }
  static void read(const Json& json, std::string& text) { text = json.get<std::string>(); }
  /// The only views in errors are the names of axes.
  static void read(const Json& json, std::string_view& axis) {
    for (const auto& axes : {std::span(kBlockAxes), std::span(kGridAxes)})
      for (const std::string_view known : axes)
        if (json.get<std::string>() == known) axis = known;
    require(!axis.empty());
  }
  static void read(const Json& json, CudaRtError& code) {
    const std::optional<CudaRtError> named = from_name(json.get<std::string>());
    require(named.has_value());
    code = *named;
  }
  static void read(const Json& json, KernelFault::Kind& kind) {
    const auto* row = std::ranges::find(kFaultKinds, json.get<std::string>(), &FaultKindInfo::name);
    require(row != kFaultKinds.end());
    kind = static_cast<KernelFault::Kind>(row - kFaultKinds.begin());
  }
  static void read(const Json& json, Dim3& dim) {
    read(json.at("x"), dim.x);
    read(json.at("y"), dim.y);
    read(json.at("z"), dim.z);
  }
  static void read(const Json& json, Diagnostic& diagnostic) {
    read(json.at("file"), diagnostic.file);
    read(json.at("line"), diagnostic.line);
    read(json.at("message"), diagnostic.message);
  }
  static void read(const Json& json, Backtrace& backtrace) { read(json, backtrace.frames); }

  template <class T>
  static void read(const Json& json, std::optional<T>& value) {
    if (!json.is_null()) read(json, value.emplace());
  }
  template <class T>
  static void read(const Json& json, std::vector<T>& items) {
    require(json.is_array());
    for (const Json& item : json) read(item, items.emplace_back());
  }
  template <class... Alternatives>
  static void read_variant(const Json& json, std::variant<Alternatives...>& variant) {
    const auto read_if_named = [&]<class T>(std::type_identity<T>) {
      const auto member = json.find(std::string(T::kName));
      if (member != json.end()) read(*member, variant.template emplace<T>());
      return member != json.end();
    };
    require((read_if_named(std::type_identity<Alternatives>()) || ...));
  }
  template <HasFields T>
  static void read(const Json& json, T& object) {
    require(json.is_object());
    for_each_field(object, [&](std::string_view name, auto& field) { read(json.at(std::string(name)), field); });
    if constexpr (requires { object.variant; }) read_variant(json, object.variant);
  }
};

}  // namespace

std::string detail::json_of(const Error& error) {
  // A diagnostic may quote source that is not UTF-8.
  return Writer::write(error).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::optional<Error> detail::error_from_json(std::string_view json) {
  const auto limit_depth = [](int depth, Json::parse_event_t, Json&) {
    constexpr int kMaxDepth = 64;  // Reading recurses.
    Reader::require(depth < kMaxDepth);
    return true;
  };
  try {
    Error error;
    Reader::read(Json::parse(json, limit_depth), error);
    return error;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace heddle
