// The objects that a watch's definition was read from, so that it can be kept until one of them changes.
// Those that pg/runtime/freshness.h counts for all need no listing. Everything here may raise a server error.
#pragma once

#include <set>

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace acer {

class Ingredients {
public:
    // With the types of its columns, and a view's query.
    void AddRelation(Oid relation);
    void AddQuery(const Query* query);

    std::set<Oid> relations;
    std::set<Oid> types;             // the users'
    bool runs_users_code = false;    // which may use any type: see VersionOfUsersTypes()
    bool may_name_anything = false;  // by a value such as a regclass that is no constant

private:
    void AddNode(Node* node);
    void AddType(Oid type);
};

// A hash of the users' types, apart from temporary ones, arrays and the row types of tables.
uint64_t VersionOfUsersTypes();

}  // namespace acer
