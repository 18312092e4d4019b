// Lists the relations and types that a watch's Definition was read from, so that it can stay cached until one
// of them changes. Functions, operators and the like need no listing, because any change to those invalidates
// every cache (pg/runtime/freshness.h). Everything here may raise a server error.
#pragma once

#include <set>

#include "pg/runtime/server.h"

namespace acer {

class CatalogDependencies {
public:
    // Also adds the types of its columns, and what a view's query uses.
    void AddRelation(Oid relation);
    void AddQuery(const Query* query);

    std::set<Oid> relations;
    std::set<Oid> types;             // not the built-in ones
    bool runs_users_code = false;    // which may use any type: see VersionOfUsersTypes()
    bool may_name_anything = false;  // by a value such as a regclass that is no constant

private:
    void AddNode(Node* node);
    void AddType(Oid type);
};

}  // namespace acer
