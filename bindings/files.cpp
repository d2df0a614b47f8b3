// Files of tensors.

#include <emscripten/bind.h>

#include <string>

#include "boundary.h"
#include "formats/json.h"
#include "formats/npy.h"
#include "formats/safetensors.h"

namespace fourlane::bindings {
namespace {

std::span<const std::byte> bytes_of(const Tensor& vector) {
  return {vector.data<std::byte>(), static_cast<std::size_t>(vector.size())};
}

double decode_npy() {
  return guarded([] { return offer_results({npy::decode(bytes_of(read_tensors(1)[0]))}); });
}

double encode_npy() {
  return guarded([] { return offer_results({npy::encode(read_tensors(1)[0])}); });
}

double push_archive(Handle reader, Handle address, Handle length) {
  return guarded(
      [&] { from_handle<safetensors::Reader>(reader)->push(bytes_at(address, length)); });
}

/// The text is a JSON list: the tensors' names, then each key and value of the metadata.
double finish_archive(Handle reader) {
  return guarded([&] {
    safetensors::Archive archive = from_handle<safetensors::Reader>(reader)->finish();
    std::vector<std::string> texts;
    std::vector<Tensor> tensors;
    for (auto& [name, tensor] : archive.tensors) {
      texts.push_back(name);
      tensors.push_back(std::move(tensor));
    }
    for (const auto& [key, value] : archive.metadata) texts.insert(texts.end(), {key, value});
    std::string json;
    append_json(json, texts);
    offer_text(std::move(json));
    return offer_results(std::move(tensors));
  });
}

/// Takes a list like the one above.
double encode_archive(const std::string& list, int count) {
  return guarded([&] {
    std::vector<std::string> texts;
    JsonReader json(list);
    json.read_array([&] { texts.push_back(json.read_string()); });
    safetensors::Archive archive;
    std::size_t next = 0;
    for (const Tensor& tensor : read_tensors(count)) archive.tensors[texts[next++]] = tensor;
    for (; next + 1 < texts.size(); next += 2) archive.metadata[texts[next]] = texts[next + 1];
    return offer_results({safetensors::encode(archive)});
  });
}

}  // namespace

EMSCRIPTEN_BINDINGS(files) {
  emscripten::function("decodeNpy", decode_npy);
  emscripten::function("encodeNpy", encode_npy);
  emscripten::function(
      "startArchive", +[] { return guarded([] { return to_handle(new safetensors::Reader()); }); });
  emscripten::function("pushArchive", push_archive);
  emscripten::function("finishArchive", finish_archive);
  emscripten::function(
      "destroyArchive", +[](Handle reader) { delete from_handle<safetensors::Reader>(reader); });
  emscripten::function("encodeArchive", encode_archive);
}

}  // namespace fourlane::bindings
