// The error that our own code throws. pg/runtime/guard.h turns it into a PostgreSQL error at the entry point.
#pragma once

#include <exception>
#include <string>
#include <utility>

namespace acer {

// The SQLSTATEs that we raise, under the names of PostgreSQL's errcodes.txt.
namespace sqlstate {
inline constexpr const char* kFeatureNotSupported = "0A000";
inline constexpr const char* kDataException = "22000";
inline constexpr const char* kNumericValueOutOfRange = "22003";
inline constexpr const char* kNullValueNotAllowed = "22004";
inline constexpr const char* kInvalidPrecedingOrFollowingSize = "22013";
inline constexpr const char* kInvalidParameterValue = "22023";
inline constexpr const char* kSerializationFailure = "40001";
inline constexpr const char* kSyntaxError = "42601";
inline constexpr const char* kUndefinedColumn = "42703";
inline constexpr const char* kObjectNotInPrerequisiteState = "55000";
inline constexpr const char* kUndefinedObject = "42704";
inline constexpr const char* kDuplicateObject = "42710";
inline constexpr const char* kGroupingError = "42803";
inline constexpr const char* kDatatypeMismatch = "42804";
inline constexpr const char* kUndefinedParameter = "42P02";
inline constexpr const char* kInvalidObjectDefinition = "42P17";
inline constexpr const char* kWindowingError = "42P20";
inline constexpr const char* kProgramLimitExceeded = "54000";
inline constexpr const char* kStatementTooComplex = "54001";
inline constexpr const char* kInternalError = "XX000";
inline constexpr const char* kIndexCorrupted = "XX002";
}  // namespace sqlstate

// throw Error(sqlstate::kSyntaxError, "lower case, no period").At(offset).Hint("A full sentence.");
class Error : public std::exception {
public:
    Error(const char* code, std::string message) : code_(code), message_(std::move(message)) {}

    // `location` is a byte offset into the user's statement.
    Error&& At(int location) && {
        location_ = location;
        return std::move(*this);
    }
    Error&& Detail(std::string detail) && {
        detail_ = std::move(detail);
        return std::move(*this);
    }
    Error&& Hint(std::string hint) && {
        hint_ = std::move(hint);
        return std::move(*this);
    }

    const char* what() const noexcept override { return message_.c_str(); }
    const char* code() const { return code_; }
    const std::string& detail() const { return detail_; }
    const std::string& hint() const { return hint_; }
    int location() const { return location_; }

private:
    const char* code_;
    std::string message_;
    std::string detail_;
    std::string hint_;
    int location_ = -1;
};

}  // namespace acer
