#include "bench/pgbench.hpp"

#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include "bench/database.hpp"
#include "support/text.hpp"

namespace incremental_load::bench {
namespace {

using std::to_string;
using support::fill;

std::string output_of(const std::string& command) {
  FILE* pipe = popen((command + " 2>&1").c_str(), "r");
  if (pipe == nullptr) throw std::runtime_error("cannot run " + command);
  std::string output;
  for (int c = fgetc(pipe); c != EOF; c = fgetc(pipe)) output += static_cast<char>(c);
  if (pclose(pipe) != 0) throw std::runtime_error(command + " failed:\n" + output);
  return output;
}

}  // namespace

support::Connection connect_to_pgbench_tables(const std::string& database, double scale) {
  support::Connection connection = connect_to_new(database);
  output_of(fill("pgbench -i -q -s {0} -U {1} {2}",
                 {to_string(std::max(1, static_cast<int>(10 * scale))), kRole, database}));
  return connection;
}

// -n, because pgbench would otherwise truncate its history.
double transactions_per_second(const std::string& database, const std::string& commit, int seconds,
                               int rate) {
  const std::string output = output_of(
      fill("PGOPTIONS='-c synchronous_commit={0}' pgbench -n -c 4 -j 2 -T {1} {2} -U {3} {4}",
           {commit, to_string(seconds), rate > 0 ? "-R " + to_string(rate) : "", kRole, database}));
  return std::stod(output.substr(output.find("tps = ") + 6));
}

}  // namespace incremental_load::bench
