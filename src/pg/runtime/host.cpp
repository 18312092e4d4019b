// Implements base/host.h with the server's interrupts and temporary files. Allocation is in memory.cpp.
#include "base/host.h"

#include "pg/runtime/guard.h"

extern "C" {
#include "commands/tablespace.h"
#include "storage/fd.h"
#include "utils/wait_event.h"
}

namespace acer::host {
namespace {

// Not a BufFile: callers move whole pages at random, which its buffer would only copy once more.
class ServerFile final : public TemporaryFile {
public:
    ServerFile()
        : file_(pg::Call([] {
              PrepareTempTablespaces();
              return ::OpenTemporaryFile(false);
          })) {}

    void Write(int64_t offset, const void* bytes, size_t size) override {
        pg::Call([&] {
            const int amount = static_cast<int>(size);
            char* buffer = static_cast<char*>(const_cast<void*>(bytes));
            if (FileWrite(file_, buffer, amount, offset, WAIT_EVENT_BUFFILE_WRITE) != amount) {
                ereport(ERROR, errcode_for_file_access(),
                        errmsg("could not write to temporary file \"%s\": %m", FilePathName(file_)));
            }
        });
    }

    void Read(int64_t offset, void* bytes, size_t size) override {
        pg::Call([&] {
            const int amount = static_cast<int>(size);
            const auto read = static_cast<int>(
                FileRead(file_, static_cast<char*>(bytes), amount, offset, WAIT_EVENT_BUFFILE_READ));
            if (read < 0) {
                ereport(ERROR, errcode_for_file_access(),
                        errmsg("could not read from temporary file \"%s\": %m", FilePathName(file_)));
            }
            if (read != amount) {
                ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
                        errmsg("could not read from temporary file \"%s\": read only %d of %d bytes",
                               FilePathName(file_), read, amount));
            }
        });
    }

    void Close() override {
        pg::Call([&] { FileClose(file_); });
    }

private:
    File file_;
};

}  // namespace

void PollInterrupts() {
    if (INTERRUPTS_PENDING_CONDITION()) {
        pg::Call([] { CHECK_FOR_INTERRUPTS(); });
    }
}

std::unique_ptr<TemporaryFile> OpenTemporaryFile() {
    return std::make_unique<ServerFile>();
}

}  // namespace acer::host
