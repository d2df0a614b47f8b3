#include <filesystem>
#include <fstream>

#include "support.h"

namespace fourlane::testing {
namespace {

namespace fs = std::filesystem;

/// Protocol buffer fields whose length or value is under 128.
std::string field(int number, const std::string& content) {
  return std::string{static_cast<char>(number * 8 + 2), static_cast<char>(content.size())} +
         content;
}
std::string field(int number, int value) {
  return {static_cast<char>(number * 8), static_cast<char>(value)};
}

/// A model whose output is three uint8 values, from the second byte of `location` on.
std::string model_stored_in(const std::string& location) {
  const std::string weight = field(1, 3) + field(2, 2) + field(8, "w") + field(14, 1) +
                             field(13, field(1, "location") + field(2, location)) +
                             field(13, field(1, "offset") + field(2, "1"));
  const std::string output = field(1, "w") + field(2, field(1, field(1, 2)));
  return field(1, 8) + field(7, field(5, weight) + field(12, output)) + field(8, field(2, 18));
}

TEST(ExternalData, IsReadOnlyFromTheFolderOfTheModel) {
  const fs::path root =
      fs::temp_directory_path() / ("fourlane-" + std::to_string(std::random_device()()));
  const fs::path folder = root / "model";
  fs::create_directories(folder);
  std::ofstream(folder / "data") << "abcde";
  std::ofstream(folder / "short") << "ab";
  std::ofstream(root / "outside") << "abcde";
  fs::create_symlink("data", folder / "link-in");
  fs::create_symlink("../outside", folder / "link-out");

  const auto outcome = [&](const std::string& location) -> std::string {
    std::ofstream(folder / "model.onnx", std::ios::binary) << model_stored_in(location);
    try {
      const Tensor output = onnx::load_file(folder / "model.onnx").run({})[0];
      return {output.data<char>(), 3};
    } catch (const Error& error) {
      return error.what();
    }
  };
  EXPECT_EQ(outcome("data"), "bcd");
  EXPECT_EQ(outcome("link-in"), "bcd");
  for (const auto& [location, message] :
       {std::pair<std::string, std::string>{"link-out", "link out of"},
        {"../outside", "within the model's folder"},
        {"/data", "within the model's folder"},
        {"short", "cut off"},
        {"absent", "cannot open absent"}}) {
    EXPECT_NE(outcome(location).find(message), std::string::npos) << location;
  }
  fs::remove_all(root);
}

}  // namespace
}  // namespace fourlane::testing
