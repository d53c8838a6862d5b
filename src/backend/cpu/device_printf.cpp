#include "backend/cpu/device_printf.hpp"

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <mutex>

#include "core/fork.hpp"
#include "heddle/launch_config.hpp"

namespace heddle::cpu {
namespace {

class Arguments {
 public:
  explicit Arguments(const void* packed) : packed_(static_cast<const std::byte*>(packed)) {}

  template <class T>
  T next() {
    T value{};
    offset_ = detail::round_up(offset_, sizeof value);
    if (packed_) std::memcpy(static_cast<void*>(&value), packed_ + offset_, sizeof value);
    offset_ += sizeof value;
    ++used_;
    return value;
  }
  int used() const { return used_; }

 private:
  const std::byte* packed_;
  std::size_t offset_ = 0;
  int used_ = 0;
};

template <class T>
void append(std::string& out, const std::string& conversion, T value) {
  constexpr std::size_t kUsualLength = 63;
  const std::size_t start = out.size();
  for (std::size_t room = kUsualLength;;) {
    out.resize(start + room);
    const std::size_t length = std::max(std::snprintf(out.data() + start, room + 1, conversion.c_str(), value), 0);
    if (length <= room) return out.resize(start + length);
    room = length;
  }
}

std::string_view take(const char*& text, const char* characters) {
  const std::string_view taken(text, std::strspn(text, characters));
  text += taken.size();
  return taken;
}

/// Formats the conversion whose '%' is at `start`, and returns its end.
const char* convert(std::string& out, const char* start, Arguments& arguments) {
  const char* at = start + 1;
  std::string conversion = "%";
  conversion += take(at, "-+ #0");
  const auto number = [&] {
    if (*at != '*') return std::string(take(at, "0123456789"));
    ++at;
    return std::to_string(arguments.next<int>());
  };
  conversion += number();
  if (*at == '.') {
    ++at;
    if (const std::string precision = number(); !precision.starts_with('-')) conversion += "." + precision;
  }
  const std::string_view size = take(at, "hlzjtL");
  const char type = *at;
  const auto is_one_of = [type](std::string_view types) { return types.find(type) != std::string_view::npos; };
  if (type != '\0') ++at;

  if (type == '%') {
    out += '%';
  } else if (is_one_of("diouxX") && size.find_first_not_of('h') != std::string_view::npos) {
    append(out, conversion + "ll" + type, arguments.next<long long>());
  } else if (is_one_of("diouxX")) {
    append(out, conversion.append(size.substr(0, 2)) + type, arguments.next<int>());
  } else if (type == 'c') {
    append(out, conversion + type, arguments.next<int>());
  } else if (is_one_of("fFeEgGaA")) {
    append(out, conversion + type, arguments.next<double>());
  } else if (type == 'p') {
    append(out, conversion + type, arguments.next<const void*>());
  } else if (type == 's') {
    const char* text = arguments.next<const char*>();
    append(out, conversion + type, text ? text : "(null)");
  } else {
    out.append(start, at);
  }
  return at;
}

struct Output {
  std::mutex mutex;
  std::string text;
  std::atomic<bool> pending = false;
};
Output* output = nullptr;

}  // namespace

int format_device_printf(std::string& out, const char* format, const void* packed) {
  if (!format) return -1;
  Arguments arguments(packed);
  while (*format) {
    const std::size_t plain = std::strcspn(format, "%");
    out.append(format, plain);
    format += plain;
    if (*format) format = convert(out, format, arguments);
  }
  return arguments.used();
}

void prepare_output() {
  output = new Output;
  on_fork({[] { output->mutex.lock(); }, [] { output->mutex.unlock(); },
           [] {
             output->text.clear();  // The parent prints it.
             output->mutex.unlock();
           }});
}

void queue_output(std::string_view text) {
  constexpr std::size_t kCapacity = 1 << 20;
  std::unique_lock lock(output->mutex);
  output->text += text;
  output->pending = true;
  if (output->text.size() < kCapacity) return;
  lock.unlock();
  flush_output();
}

void flush_output() {
  if (!output->pending) return;
  const std::lock_guard lock(output->mutex);
  std::fwrite(output->text.data(), 1, output->text.size(), stdout);
  output->text.clear();
  output->pending = false;
}

}  // namespace heddle::cpu
