#include "index/scan/cell_quals.h"

#include "pg/trees/nodes.h"

extern "C" {
#include "nodes/makefuncs.h"
}

namespace acer {

void CellQuals::Add(int variable, List* terms) {
    const std::span<const int16> indexed(index_->rd_index->indkey.values, columns_.schema.columns);
    Qual& qual = quals_.emplace_back();
    qual.variable = uint64_t{1} << variable;
    qual.test.Compile(pg::Rebuild(make_ands_explicit(terms), [&](Node* node) -> Var* {
        if (!IsA(node, Var)) {
            return nullptr;
        }
        Var* input = pg::Copy(As<Var>(node));
        const auto column = static_cast<int>(std::ranges::find(indexed, input->varattno) - indexed.begin());
        input->varattno =
            static_cast<AttrNumber>(std::ranges::find(qual.columns, column) - qual.columns.begin() + 1);
        if (input->varattno > std::ssize(qual.columns)) {
            qual.columns.push_back(column);
        }
        return input;
    }));
    if (!qual.test.valid() || qual.columns.size() > FastQual::kMostBatchInputs) {
        quals_.pop_back();
    }
}

// Returns false if only the table has some value.
bool CellQuals::Gather(const EventBatch::Column& cells, Oid type, int64_t* values) {
    for (size_t i = 0; i < rows_.size(); ++i) {
        const Cell cell{cells.values[rows_[i]], cells.tags[rows_[i]], {}};
        if (cell.tag == kInexactTag) {
            return false;
        }
        passes_[i] &= cell.is_null() ? 0 : 1;
        values[i] = cell.is_null()       ? 0
                    : type == NUMERICOID ? DatumGetInt64(PackDecimal(cell))
                    : type == FLOAT8OID  ? std::bit_cast<int64_t>(FloatOf(cell.key))
                                         : IntegerOf(cell.key);
    }
    return true;
}

uint64_t CellQuals::Test(const EventBatch& cells, std::span<uint64_t> variables) {
    uint64_t decided = 0;
    for (const Qual& qual : quals_) {
        ListWhere(variables.size(), rows_,
                  [&](uint32_t row) { return (variables[row] & qual.variable) != 0; });
        const size_t count = rows_.size();
        passes_.assign(count, 1);
        values_.resize(count * qual.columns.size());
        std::array<const int64_t*, FastQual::kMostBatchInputs> inputs{};
        bool is_exact = true;
        for (size_t input = 0; input < qual.columns.size() && is_exact; ++input) {
            const int column = qual.columns[input];
            inputs[input] = values_.data() + input * count;
            is_exact = Gather(cells.column(column), columns_.types[column], values_.data() + input * count);
        }
        if (is_exact &&
            qual.test.RunBatch(std::span(inputs).first(qual.columns.size()), count, passes_.data())) {
            decided |= qual.variable;
            for (size_t i = 0; i < count; ++i) {
                variables[rows_[i]] &= ~(passes_[i] != 0 ? 0 : qual.variable);
            }
        }
    }
    return decided;
}

}  // namespace acer
