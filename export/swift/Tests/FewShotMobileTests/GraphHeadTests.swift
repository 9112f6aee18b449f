import Foundation
import XCTest

@testable import FewShotMobile
@testable import TestSupport

/// The loops of `head:graph`, held to the calls that Python makes. tests/conformance/README.md gives the data's form.
final class GraphHeadTests: XCTestCase {
    private final class Calls {
        let manifest: Manifest
        let golden: Golden
        private(set) var inputs: ArraySlice<Float>
        private(set) var outputs: ArraySlice<Float>

        init() throws {
            let url = repository.appendingPathComponent("tests/conformance/graph_head")
            let folder = try BundleFolder(url, target: "onnx")
            manifest = folder.manifest
            golden = try Golden(folder)
            inputs = try golden.file.values("calls.inputs")[...]
            outputs = try golden.file.values("calls.outputs")[...]
        }

        func run(_ name: String, given: [String: Tensor]) throws -> [String: Tensor] {
            let graph = try manifest.graph(name)
            for spec in graph.inputs {
                let wanted = Calls.next(spec, from: &inputs)
                guard largestDifference(given[spec.name]?.values ?? [], from: wanted.values) < 1e-5 else {
                    throw Malformed("Python gave \(name) another \(spec.name).")
                }
            }
            return Dictionary(uniqueKeysWithValues: graph.outputs.map { ($0.name, Calls.next($0, from: &outputs)) })
        }

        private static func next(_ spec: Manifest.TensorSpec, from stream: inout ArraySlice<Float>) -> Tensor {
            let values = Array(stream.prefix(spec.shape.reduce(1, *)))
            stream = stream.dropFirst(values.count)
            return Tensor(shape: spec.shape, values: values)
        }
    }

    func testItMakesPythonsCallsAndGivesTheFocusHeadsAnswers() throws {
        let calls = try Calls()
        try expectClose(calls.golden.answers(run: calls.run).answers, to: calls.golden.file, "answer")
        try expectClose(XCTUnwrap(calls.golden.manyAnswers(run: calls.run)), to: calls.golden.file, "many")
        XCTAssertEqual([calls.inputs.count, calls.outputs.count], [0, 0])
    }

    func testItsStateHasTheShapesThatItDeclaresAndItsAnswerSaysWhatIsKept() throws {
        let calls = try Calls()
        let (head, taught) = (try calls.manifest.makeHead(run: calls.run), try calls.golden.features("teach"))
        let state = try head.fit(labels: calls.golden.labels()) { taught[$0] }
        XCTAssertEqual(Set(state.keys), Set(head.stateShapes(objects: 2, nonePhotos: 1).keys))
        XCTAssert(head.canScore(from: state, objects: 2, nonePhotos: 1))
        XCTAssertFalse(head.canScore(from: state, objects: 2, nonePhotos: 0))
        XCTAssertFalse(head.canScore(from: state, objects: 3, nonePhotos: 0))
        let answer = try head.scorer(for: state)(calls.golden.features("ask")[0])
        XCTAssertEqual(answer.kept.map { $0 > 0 && $0 < 1 }, [true, true])
    }

    func testEachOfItsGraphsIsLoadedWithTheModel() throws {
        let manifest = try Calls().manifest
        XCTAssertEqual(Set(try manifest.coreGraphs()), Set(manifest.graphs.keys))
    }
}
