import Foundation

/// A safetensors file: the header's length in 8 bytes, the JSON header, then the little-endian values.
struct Safetensors {
    struct Item: Codable {
        let dtype: String
        let shape: [Int]
        let offsets: [Int]

        enum CodingKeys: String, CodingKey {
            case dtype, shape
            case offsets = "data_offsets"
        }
    }

    private struct Header: Decodable {
        var items: [String: Item] = [:]

        init(from decoder: Decoder) throws {
            let fields = try decoder.container(keyedBy: Field.self)
            for key in fields.allKeys where key.stringValue != "__metadata__" {
                items[key.stringValue] = try fields.decode(Item.self, forKey: key)
            }
        }
    }

    let items: [String: Item]
    private let body: Data

    init(_ file: Data) throws {
        let length = try file.littleEndian(at: 0, bytes: 8)
        guard length <= Limits.jsonBytes else { throw Malformed("its header is too long.") }
        items = try JSONDecoder().decode(Header.self, from: Data(file.slice(at: 8, count: length))).items
        body = file.dropFirst(8 + length)
    }

    /// `dtype` is the format's name for `Scalar`: F32, I32 or U8.
    func array<Scalar: Numeric>(_ name: String, dtype: String) throws -> (shape: [Int], values: [Scalar]) {
        guard let item = items[name], item.dtype == dtype else { throw Malformed("it has no \(dtype) \(name).") }
        guard let count = elementCount(item.shape), item.offsets.count == 2, item.offsets.allSatisfy({ $0 >= 0 }),
            item.offsets[1] - item.offsets[0] == count * MemoryLayout<Scalar>.size
        else { throw Malformed("the size of \(name) does not fit its shape.") }
        let bytes = try body.slice(at: item.offsets[0], count: item.offsets[1] - item.offsets[0])
        var values = [Scalar](repeating: 0, count: count)
        values.withUnsafeMutableBytes { target in bytes.withUnsafeBytes { target.copyMemory(from: $0) } }
        return (item.shape, values)
    }

    func tensor(_ name: String) throws -> Tensor {
        let (shape, values): ([Int], [Float]) = try array(name, dtype: "F32")
        return Tensor(shape: shape, values: values)
    }

    /// Those named `prefix` and one of `names`, by that name.
    func tensors(_ names: [String], prefix: String) throws -> [String: Tensor] {
        try Dictionary(names.map { ($0, try tensor(prefix + $0)) }) { first, _ in first }
    }

    /// The values of a tensor of any of the three types.
    func numbers(_ name: String) throws -> [Float] {
        switch items[name]?.dtype {
        case "U8": try (array(name, dtype: "U8").values as [UInt8]).map { Float($0) }
        case "I32": try (array(name, dtype: "I32").values as [Int32]).map { Float($0) }
        default: try tensor(name).values
        }
    }

    func photos(_ name: String) throws -> [Photo] {
        let (shape, bytes): ([Int], [UInt8]) = try array(name, dtype: "U8")
        guard (3...4).contains(shape.count), !bytes.isEmpty else { throw Malformed("\(name) holds no photos.") }
        let (height, width) = (shape[shape.count - 3], shape[shape.count - 2])
        return try bytes.split(every: height * width * shape[shape.count - 1]).map {
            try Photo(width: width, height: height, rgb: $0)
        }
    }

    static func encode(_ tensors: [String: Tensor]) throws -> Data {
        var items: [String: Item] = [:]
        var body = Data()
        for (name, tensor) in tensors.sorted(by: { $0.key < $1.key }) {
            let start = body.count
            tensor.values.withUnsafeBytes { body.append(contentsOf: $0) }
            items[name] = Item(dtype: "F32", shape: tensor.shape, offsets: [start, body.count])
        }
        var header = try encodeJSON(items)
        header.append(Data(repeating: UInt8(ascii: " "), count: (8 - header.count % 8) % 8))
        var file = Data()
        file.append(littleEndian: UInt64(header.count))
        return file + header + body
    }
}
