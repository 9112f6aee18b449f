import Foundation
import XCTest

@testable import FewShotMobile
@testable import TestSupport

let conformanceFolder = repository.appendingPathComponent("tests/conformance")

/// What is under one key of a file in that folder. A list must not be empty.
func conformance<Value: Decodable>(_ name: String, _ key: String) throws -> Value {
    let file = try Data(contentsOf: conformanceFolder.appendingPathComponent("\(name).json"))
    let part = try XCTUnwrap(JSONDecoder().decode([String: JSON].self, from: file)[key])
    XCTAssertNotEqual(part, .array([]))
    return try JSONDecoder().decode(Value.self, from: encodeJSON(part))
}

/// Changes to a fixture's manifest, and whether it must then be accepted.
struct ManifestCase: Decodable {
    struct Change: Decodable {
        let at: [String]
        let to: JSON?
    }

    let why: String
    let bundle: String?
    let accepted: Bool
    let changes: [Change]

    func check(after earlier: [Change] = []) throws {
        func changed(_ json: JSON?, at path: ArraySlice<String>, to value: JSON?) -> JSON? {
            guard let key = path.first, case .object(var fields) = json else { return value }
            fields[key] = changed(fields[key], at: path.dropFirst(), to: value)
            return .object(fields)
        }
        let file = repository.appendingPathComponent("tests/fixtures/format1/\(bundle ?? "bundle")/manifest.json")
        var json = try JSONDecoder().decode(JSON.self, from: Data(contentsOf: file))
        for change in earlier + changes { json = changed(json, at: change.at[...], to: change.to)! }
        let text = try encodeJSON(json)
        XCTAssertEqual((try? Manifest(text, target: "onnx")) != nil, accepted, why)
    }
}
