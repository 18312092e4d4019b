#include "query/analysis/planned_clause.h"

#include "pg/trees/nodes.h"

extern "C" {
#include "utils/datum.h"
}

namespace acer {
namespace {

// The server must see the expressions, to number their Vars and to note their Params. All else is private.
class FieldWriter {
public:
    explicit FieldWriter(CustomScan* plan) : plan_(plan) {}

    template <typename T>
    void Expression(T* tree) {
        plan_->custom_exprs = lappend(plan_->custom_exprs, tree);
    }
    void Tree(void* tree) { plan_->custom_private = lappend(plan_->custom_private, tree); }
    void Text(const char* text) { Tree(text != nullptr ? makeString(pstrdup(text)) : nullptr); }
    template <typename T>
    void Number(T number) {
        const auto bits = static_cast<uint64_t>(number);
        Tree(makeInteger(static_cast<int>(bits)));
        if (sizeof(T) > sizeof(int)) {
            Tree(makeInteger(static_cast<int>(bits >> 32)));
        }
    }
    template <typename T>
    void Size(std::span<T> items) {
        Number(static_cast<int>(items.size()));
    }

private:
    CustomScan* plan_;
};

class FieldReader {
public:
    explicit FieldReader(const CustomScan* plan) : plan_(plan) {}

    template <typename T>
    void Expression(T*& tree) {
        tree = As<T>(list_nth(plan_->custom_exprs, expressions_read_++));
    }
    void Tree(List*& tree) { tree = As<List>(NextPrivate()); }
    void Text(const char*& text) {
        void* node = NextPrivate();
        text = node != nullptr ? strVal(node) : nullptr;
    }
    template <typename T>
    void Number(T& number) {
        uint64_t bits = NextWord();
        bits |= sizeof(T) > sizeof(int) ? NextWord() << 32 : 0;
        number = static_cast<T>(bits);
    }
    template <typename T>
    void Size(std::span<T>& items) {
        const uint64_t count = NextWord();
        items = {palloc0_array(T, count), count};
    }

private:
    void* NextPrivate() { return list_nth(plan_->custom_private, private_read_++); }
    uint64_t NextWord() {
        void* node = NextPrivate();
        return static_cast<uint32_t>(intVal(node));
    }

    const CustomScan* plan_;
    int expressions_read_ = 0;
    int private_read_ = 0;
};

template <typename T>
T* WithValues(const T* tree, ParamListInfo parameters) {
    return pg::Rebuild(tree, [&](Node* node) -> Const* {
        const auto* parameter = As<Param>(node);
        if (!IsA(node, Param) || parameter->paramkind != PARAM_EXTERN || parameter->paramid < 1 ||
            parameter->paramid > parameters->numParams) {
            return nullptr;
        }
        ParamExternData space;
        const ParamExternData* given =
            parameters->paramFetch != nullptr
                ? parameters->paramFetch(parameters, parameter->paramid, true, &space)
                : &parameters->params[parameter->paramid - 1];
        if (given->ptype != parameter->paramtype) {
            return nullptr;
        }
        int16 length = 0;
        bool by_value = false;
        get_typlenbyval(given->ptype, &length, &by_value);
        return makeConst(given->ptype, parameter->paramtypmod, parameter->paramcollid, length,
                         given->isnull ? 0 : datumCopy(given->value, by_value, length), given->isnull,
                         by_value);
    });
}

// Lists the fields once, for both writing and reading.
template <typename Clause, typename Archive>
void Transfer(Clause& clause, Archive archive) {
    archive.Expression(clause.recognize);
    archive.Expression(clause.outputs);
    archive.Expression(clause.start_limits);
    archive.Expression(clause.subplans);
    archive.Expression(clause.filter);
    archive.Expression(clause.fed_columns);
    archive.Number(clause.feeds_roots);
    archive.Number(clause.ignores_duplicates);
    archive.Number(clause.input);
    archive.Number(clause.reads_only_candidates);
    archive.Size(clause.scans);
    for (PlannedScan& scan : clause.scans) {
        archive.Number(scan.role);
        archive.Number(scan.variables);
        archive.Expression(scan.quals);
        archive.Number(scan.is_ordered);
        archive.Tree(scan.places);
        archive.Number(scan.tracks_scans);
    }
    archive.Number(clause.anchor.variable);
    archive.Number(clause.anchor.reach);
    archive.Number(clause.anchor.fewest_rows);
    archive.Number(clause.anchor.needs_earlier);
    archive.Number(clause.anchor.needs_later);
    archive.Number(clause.anchor.rows_before);
    archive.Number(clause.anchor.rows_after);
    archive.Number(clause.anchor.parts_windows);
    archive.Size(clause.indexed_tables);
    for (PlannedTable& table : clause.indexed_tables) {
        archive.Number(table.oid);
        archive.Number(table.index);
        archive.Number(table.place);
        archive.Tree(table.columns);
    }
    archive.Text(clause.no_index);
    archive.Tree(clause.tables);
    archive.Tree(clause.children);
    archive.Number(clause.workers);
    archive.Text(clause.no_shards);
}

}  // namespace

PlannedClause PlannedClause::Read(const CustomScan* plan, ParamListInfo parameters) {
    PlannedClause clause;
    Transfer(clause, FieldReader(plan));
    if (parameters != nullptr && parameters->numParams > 0) {
        clause.recognize = WithValues(clause.recognize, parameters);
        for (PlannedScan& scan : clause.scans) {
            scan.quals = WithValues(scan.quals, parameters);
        }
    }
    clause.columns = plan->custom_scan_tlist;
    clause.column_count = list_length(clause.columns) - list_length(clause.outputs);
    return clause;
}

void PlannedClause::Write(CustomScan* plan) const {
    Transfer(*this, FieldWriter(plan));
}

}  // namespace acer
