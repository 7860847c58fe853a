#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace incremental_load::support {

// Seeded choices. The standard distributions are avoided because they differ between libraries.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  int below(size_t bound) { return static_cast<int>(engine_() % bound); }
  int between(int low, int high) { return low + below(high - low + 1); }
  bool percent(int chance) { return below(100) < chance; }

  std::string word(std::initializer_list<const char*> words) {
    return words.begin()[below(words.size())];
  }

  template <typename T>
  T pick(const std::vector<T>& items) {
    return items[below(items.size())];
  }

  template <typename T>
  std::vector<T> shuffled(std::vector<T> items) {
    for (size_t size = items.size(); size > 1; --size)
      std::swap(items[size - 1], items[below(size)]);
    return items;
  }

  // The position of one of the weights, each as likely as it is heavy.
  int weighted(const std::vector<int>& weights) {
    int total = 0;
    for (const int weight : weights) total += weight;
    int position = 0;
    for (int rest = below(total); rest >= weights[position]; ++position) {
      rest -= weights[position];
    }
    return position;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace incremental_load::support
