import Foundation

extension Zip {
    /// An entry as it lies in its file. A deflated one stays packed, in memory and when it is saved again.
    struct Entry: Equatable, Sendable {
        enum Method: Int {
            case stored = 0
            case deflated = 8
        }

        let packed: Data
        let method: Method
        /// Unpacked, as the file states it.
        let size: Int
        /// Kept from reading, so that saving does not go through unchanged photos again.
        let crc: UInt32

        /// Photos and tensors hardly shrink, so an entry that has shrunk this much is neither.
        var growsTooMuch: Bool { size > Limits.entryGrowth * packed.count }

        /// Empty if it cannot be unpacked, or would take far more memory than its file.
        var data: Data {
            if method == .stored { return packed }
            guard size <= Limits.jsonBytes || !growsTooMuch else { return Data() }
            return inflated(packed, size: size) ?? Data()
        }

        var isIntact: Bool {
            let data = data
            return data.count == size && crc32(data) == crc
        }
    }
}

extension Zip.Entry {
    init(_ data: Data) {
        self.init(packed: data, method: .stored, size: data.count, crc: crc32(data))
    }
}
