// IndexReader is what both kinds of scan for a pattern begin with: the query's terms as tests on keys, a view
// of the index, and a RowSource for the events that pass.
#pragma once

#include "index/scan/row_source.h"

namespace acer {

class IndexReader {
public:
    // The caller keeps both relations open and locked, has checked privileges and the index's predicate, and
    // calls every method with one MemoryScope context and with a CurrentMemoryContext that outlive the
    // reader. This reads no more than the index's directory.
    IndexReader(Relation table, Relation index, Snapshot snapshot, PlanState* parent, CandidateQuery query);
    // Releases pins and slots. Not needed after an error.
    void Close();

    Relation table() const { return table_; }
    Relation index() const { return index_; }
    Snapshot snapshot() const { return snapshot_; }
    const CandidateQuery& query() const { return query_; }
    const IndexColumns& columns() const { return columns_; }
    IndexView& view() { return view_; }
    // There is a test for each variable, and then one for any row.
    ClusterSet& clusters() { return view_.clusters(); }
    const ClusterSet& clusters() const { return view_.clusters(); }

    void ReadBufferOnce();
    // After that, and not under `explain_only`.
    RowSource& rows() { return rows_ ? *rows_ : Start(); }
    void CheckSnapshotAge() const;

    bool IsWanted(int variable) const { return (query_.wanted >> variable & 1) != 0; }
    std::vector<int> WantedTests() const;
    // The wanted variables in the order in which they are filtered: required ones first, rarest first.
    std::vector<int> FilterOrder();
    std::optional<Window> MakeWindow() const;
    // The index's column that holds this expression over the table, or -1.
    int ColumnOf(const Expr* value) const;
    // For each of the query's `partition_by`: its column, if that is not the time, is not listed yet and
    // gives equal values equal keys; else -1.
    std::vector<int> PartitionColumns() const;

    // With no counts for the variables.
    CandidateStatistics Statistics() const;

private:
    ExprContext* LockAndMakeContext();
    std::span<const KeyPredicate> MakeTests();
    RowSource& Start();

    Relation table_;
    Relation index_;
    Snapshot snapshot_;
    PlanState* parent_;
    CandidateQuery query_;
    IndexColumns columns_;
    ExprContext* context_;
    std::vector<KeyPredicate> tests_;
    UndecidedTerms undecided_;
    IndexView view_;
    bool has_read_buffer_ = false;
    std::unique_ptr<RowSource> rows_;
};

}  // namespace acer
