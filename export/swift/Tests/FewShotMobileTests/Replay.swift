import Foundation
import XCTest

@testable import FewShotMobile
@testable import TestSupport

/// Stands in for a bundle's graphs. It knows the calls that Python made, and fails on any other input.
struct Replay: GraphLoader {
    /// Large inputs that must be the very same bytes, so that a checksum stands for each, as it does for the photo.
    private static let checksummed = [
        "maps", "detail", "vectors", "layout", "views", "local", "asked_local", "local_discount",
    ]

    let target = "onnx"
    let backend = "replay"
    private let bundle: URL
    private var calls: [String: [(inputs: [String: Tensor], outputs: [String: Tensor])]] = [:]

    /// `spoiling` names an output that is made 10% too large.
    init(_ file: Safetensors, of bundle: URL = tinyBundle, spoiling: String = "") throws {
        self.bundle = bundle
        // A tensor is called <graph>.<call>.<in or out>.<name>.
        for (call, names) in Dictionary(grouping: file.items.keys, by: { $0.split(separator: ".").prefix(2) }) {
            func tensors(_ side: String) throws -> [String: Tensor] {
                let prefix = "\(call[0]).\(call[1]).\(side)."
                let own = names.filter { $0.hasPrefix(prefix) }.map { String($0.dropFirst(prefix.count)) }
                return try file.tensors(own, prefix: prefix)
            }
            var outputs = try tensors("out")
            let spoiled = outputs[spoiling]?.values.map { $0 * 1.1 }
            outputs[spoiling]?.values = spoiled ?? []
            calls[String(call[0]), default: []].append((try tensors("in"), outputs))
        }
    }

    func load(_ name: String, from file: BundleFolder.GraphFile) throws -> any GraphRunner {
        let manifest = try BundleFolder(bundle, target: target).manifest
        // The tiny bundle has no gradient graph, so Python makes one up with the toy model's shapes.
        let spec = try name == Tuner.graphName ? ToyDesign().graphs[name]! : manifest.graph(name)
        return ClosureGraph(inputs: spec.inputs, outputs: spec.outputs) { photo, tensors in
            var given = tensors
            given["photo"] = photo?.rgb.withUnsafeBytes(Replay.checksum)
            for name in Replay.checksummed { given[name] = given[name]?.values.withUnsafeBytes(Replay.checksum) }
            // Equal inputs are sought first, since that is far quicker.
            let exact = calls[name]?.first { $0.inputs == given }
            let call =
                exact
                ?? calls[name]?.first { call in
                    call.inputs.sorted { $0.value.values.count < $1.value.values.count }.allSatisfy { name, wanted in
                        relativeError(given[name]?.values ?? [], from: wanted.values) < 1e-4
                    }
                }
            guard let call else { throw Malformed("Python never gave it these inputs.") }
            return call.outputs
        }
    }

    private static func checksum(_ bytes: UnsafeRawBufferPointer) -> Tensor {
        let crc = crc32(Data(bytes))
        return Tensor(shape: [4], values: [0, 8, 16, 24].map { Float(UInt8(truncatingIfNeeded: crc >> $0)) })
    }
}

/// A file in the folder that Python and Swift share. The test is skipped if there is no such folder.
func exchanged(_ name: String) throws -> URL {
    guard let folder = ProcessInfo.processInfo.environment["FSM_SWIFT_EXCHANGE"] else {
        throw XCTSkip("`pytest tests/swift` runs this with Python's values.")
    }
    return URL(fileURLWithPath: folder).appendingPathComponent(name)
}

func exchangedTensors(_ name: String) throws -> Safetensors {
    try Safetensors(Data(contentsOf: exchanged("\(name).safetensors")))
}

extension Safetensors {
    /// The tensors whose names start with `prefix`, by the rest of their names.
    func group(_ prefix: String) throws -> [String: Tensor] {
        let names = items.keys.filter { $0.utf8.starts(with: prefix.utf8) }
        return try Dictionary(uniqueKeysWithValues: names.map { (String($0.dropFirst(prefix.count)), try tensor($0)) })
    }
}
