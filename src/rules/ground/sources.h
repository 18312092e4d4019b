// Sources holds the events that one inference reads, and binds queries to them. Binding replaces each derived
// type in a range table by its possible events, and sets the uncertainty marks
// (rules/run/uncertainty_mark.h).
#pragma once

#include <map>

#include "rules/ground/derived_events.h"
#include "rules/ground/explicit_events.h"

namespace acer {

// Allocates in CurrentMemoryContext. Its methods throw server errors.
class Sources {
public:
    // Without `reading`, queries can be planned, but no event is read.
    Sources(const RuleSet& rules, RuleRunner& runner, Circuit& circuit, const NodeNotes& notes, bool reading);
    void Close();

    // Rewrites an analysed query, and marks its uncertain entries. Each keeps the columns that it had.
    Query* Bind(Query* analysed);
    Query* BindRewritten(Query* query);
    // Returns the lineage of an uncertain entry, and marks the entry as resolved. For use inside pg::Call().
    Expr* TakeLineage(Query* query, int entry);

    DerivedEvents& Derived(Oid type);

    // Whether an explicit event has raised an error, such as for a bad probability.
    bool FoundBadEvent() const;

    // A draw picks among all of an event's alternatives, also those that no rule selects. This reads them
    // for the events that were met, or for all that the bound queries could meet.
    void CompleteEvents(bool all);

private:
    struct Declared {
        Declared(const Declaration& declaration, Circuit& circuit, const NodeNotes& notes)
            : events(declaration, circuit, notes) {}

        ExplicitEvents events;
        Expr* handle = nullptr;
        RangeTblEntry* entry = nullptr;  // bound; null once all of its rows are known
        bool bound = false;
        StoredRows stored;  // if its rows have no ctids
        Vector<Datum> ids_to_store;
    };

    Declared& DeclaredAs(const Declaration& declaration);
    void BindTree(Query* query);
    bool BindEntry(RangeTblEntry* entry);
    void BindDerived(RangeTblEntry* entry);
    void BindDeclared(RangeTblEntry* entry, const Declaration& declaration);
    void BindViewWithTids(RangeTblEntry* entry, const Declared& declared);
    void BindStored(RangeTblEntry* entry, Declared& declared);
    void BindRemote(RangeTblEntry* entry);
    void Store(Query* all_rows, Declared& declared, bool is_remote);
    Query* AlternativesQuery(const Declared& declared, const Vector<Datum>* ids);

    const RuleSet& rules_;
    RuleRunner& runner_;
    Circuit& circuit_;
    NodeNotes notes_;
    bool reading_;
    std::map<Oid, Declared> declared_;
    std::map<Oid, DerivedEvents> derived_;
    std::vector<Tuplestorestate*> remote_rows_;
};

}  // namespace acer
