// Times the primitives. Besides the arguments of harness.hpp it takes a device's name; NAME=NUMBERS, which changes
// that device's tuning for the jobs after it; and launches=1, which lists each launch's microseconds on the device.
#include <iostream>

#include "jobs.hpp"
#include "primitives/common/tuning.hpp"

namespace {

using namespace lanewise::primitives;

std::vector<std::uint32_t*> fields_of(GroupShape& shape) {
  return {&shape.threads, &shape.items, &shape.groups, &shape.stashed};
}

void retune(Tuning& tuning, const std::string& name, const std::vector<std::string>& numbers) {
  std::map<std::string, std::vector<std::uint32_t*>> settings{{"map", fields_of(tuning.map)},
                                                              {"reduce", fields_of(tuning.reduce)},
                                                              {"scan", fields_of(tuning.scan)},
                                                              {"select", fields_of(tuning.select)},
                                                              {"histogram", fields_of(tuning.histogram)},
                                                              {"prefetch", {&tuning.prefetch_bytes}},
                                                              {"patience", {&tuning.patience}}};
  for (auto [width, sort] : {std::pair("32", &tuning.sort32), std::pair("64", &tuning.sort64)}) {
    settings[std::string("cut") + width] = fields_of(sort->cut);
    settings[std::string("finish") + width] = fields_of(sort->finish);
    settings[std::string("buckets") + width] = {&sort->fill_percent, &sort->items_per_bin, &sort->most_merged_tiles,
                                                &sort->least_buckets, &sort->most_mixed_buckets};
    settings[std::string("easy") + width] = fields_of(sort->easy);
    settings[std::string("scatter") + width] = fields_of(sort->scatter);
  }
  for (std::size_t index = 0; index < numbers.size(); ++index)
    *settings.at(name).at(index) = std::stoul(numbers[index]);
}

}  // namespace

int main(int argc, char** argv) try {
  std::optional<lanewise::Device> device;
  std::optional<bench::Jobs> jobs;
  for (const std::string argument : std::span(argv + 1, argc - 1)) {
    const std::vector<std::string> setting = bench::split(argument, '=');
    const bool names_cases = bench::split(argument, ':').size() == 3;
    if (!names_cases) std::cout << "# " << argument << '\n' << std::flush;
    if (!names_cases && setting.size() == 1) {
      jobs.emplace(device.emplace(lanewise::Device::open(argument)));
      continue;
    }
    if (!device) jobs.emplace(device.emplace(lanewise::Device::best()));
    if (names_cases) {
      for (const bench::Case& which : bench::cases_of(argument)) jobs->run(which);
    } else if (setting.at(0) == "launches") {
      jobs->lists_launches = setting.at(1) == "1";
    } else {
      retune(tuning_of(*device), setting.at(0), bench::split(setting.at(1), ','));
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
