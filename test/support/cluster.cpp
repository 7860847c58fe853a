#include "support/cluster.hpp"

#include "support/text.hpp"

namespace incremental_load::support {

Cluster::Cluster(const std::string& hosts, std::string database)
    : hosts_(split(hosts)), database_(std::move(database)) {
  for (size_t node = 0; node < hosts_.size(); ++node) {
    recreate_database(database_, hosts_[node]);
    connect("", node).execute("CREATE EXTENSION citus");
  }
  connect().execute(
      fill("SELECT citus_set_coordinator_host({0}, 5432)", {quote_literal(hosts_[0])}));
}

Connection Cluster::connect(const std::string& role, size_t node) const {
  return Connection(database_, role, hosts_.at(node));
}

void Cluster::grow_to(size_t workers) {
  while (workers_ < workers)
    connect().execute(
        fill("SELECT citus_add_node({0}, 5432)", {quote_literal(hosts_.at(++workers_))}));
}

void Cluster::drop_database() const {
  for (const std::string& host : hosts_)
    connect_patiently("", host).execute("DROP DATABASE " + database_ + " WITH (FORCE)");
}

}  // namespace incremental_load::support
