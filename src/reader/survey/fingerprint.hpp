// All that a query or a function resolves to, as text that changes when any of it does.
#pragma once

#include "reader/nodes.hpp"

namespace incremental_load::reader {

class Function;

// Names in source text are resolved for the current role and search_path.
class Fingerprint {
 public:
  // With the types, functions, operators and views that it uses, and whatever they use.
  void add_tree(Node* tree);
  // The same, but a table of the same name and columns may take the place of one that it reads,
  // and so may a view with the same query.
  void add_by_names(Query* query);
  // `call` gives a polymorphic function its types.
  void add_function(Oid id, Node* call = nullptr);

  // The text to digest, after which nothing more can be added.
  std::string finish();

  // Those whose change can change it.
  const std::set<Oid>& relations() const { return relations_; }

 private:
  void add_node(Node* node);
  void add_constant(const Const& constant);
  void add_operator(Oid id);
  void add_relation(Oid id);
  void add_type(Oid type);
  void add_behaviour(Oid type);
  void add_body(const Function& function, Node* call);
  void add_casts();

  std::string text_;
  std::set<Oid> relations_;
  std::set<Oid> types_;
  std::set<Oid> views_;
  // A function can mean something else for other arguments' types, and under another search_path.
  std::set<std::tuple<Oid, std::vector<Oid>, std::string>> calls_;
  bool goes_by_names_ = false;
  bool searches_text_ = false;
  bool has_source_ = false;
  bool has_unanalysed_source_ = false;
};

}  // namespace incremental_load::reader
