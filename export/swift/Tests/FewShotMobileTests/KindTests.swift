import Foundation
import XCTest

@testable import FewShotMobile
@testable import TestSupport

/// Every kind of adapter and head, on the toy model's graphs.
final class KindTests: XCTestCase {
    private let asked = Paint.red.photo(90)

    func testEveryKindTeachesAnswersSavesAndForgets() async throws {
        for design in ToyDesign.all {
            let desk = try Desk(for: self, design: design)
            let recognizer = try await desk.taught()
            let answer = try await recognizer.predict(asked)
            XCTAssertEqual(answer.label, "red", "\(design)")
            expect(answer.objects.values.map { $0.box != nil }, Array(repeating: design.head == .focus, count: 3))
            expect(try await recognizer.predict(Paint.nothing.photo()).label, nil)

            try await recognizer.save(to: desk.profile)
            let file = try XCTUnwrap(Zip.read(Data(contentsOf: desk.profile))["state.safetensors"])
            expect(try Safetensors(file.data).items["film"] == nil, design.adapter == .absent)
            let passes = desk.model.calls("classifier")
            let again = try await desk.open()
            expect(desk.model.calls("classifier"), passes)
            expect(try await again.predict(asked), answer)

            try await again.teach("yellow", photos: Paint.yellow.photos(2))
            try await again.forget("yellow")
            expect(try await again.predict(asked), answer)

            try await again.teachNone(photos: [asked])
            let vetoed = try await again.predict(asked)
            expect(vetoed.label, nil)
            expect(vetoed.scores, answer.scores)
        }
    }

    func testAWholeSetIsPaddedAndMaskedAndPastTheCapIsThinnedEvenly() async throws {
        let desk = try Desk(for: self, design: ToyDesign(adapter: .wholeSet, head: .distance))
        let recognizer = try await desk.open()
        let engine = try Engine(
            folder: BundleFolder(desk.bundle, target: "coreml"), loader: desk.model, codec: PNGCodec())
        try await recognizer.teachNone(photos: [Paint.yellow.photo()])
        let stages: [(paint: Paint, added: Int, places: [Int])] = [
            (.red, 3, [0, 1, 2]), (.green, 1, [0, 1, 2, 3]), (.blue, 6, [0, 2, 5, 7]),
        ]
        for (paint, added, places) in stages {
            try await recognizer.teach("\(paint)", photos: paint.photos(added))
            let (profile, given) = (await recognizer.profile, desk.model.lastInputs("set_adapter"))
            let maps: [Float] = try places.flatMap { place in
                try engine.trunk(engine.decode(profile.lesson.photos[place].copy, in: profile))["maps"]!.values
            }
            let padding = ToyDesign.cap - places.count
            expect(given["context"]?.values, maps + [Float](repeating: 0, count: padding * ToyDesign.cells * 3))
            expect(given["mask"]?.values, padding == 0 ? [1, 1, 1, 1] : [1, 1, 1, 0])
        }
        let state = await recognizer.profile.adaptation(forBundle: engine.folder.hash)
        expect(state?.head["counts"]?.values, [6, 1, 3])
    }

    func testAStateThatDoesNotFitItsKindIsRelearned() async throws {
        let faults: [(ToyDesign.Head, String, [Int]?)] = [
            (.linear, "film", nil), (.linear, "columns", [3, 4]), (.linear, "means", [2, 4]),
            (.distance, "bases", nil), (.distance, "bases", [12, 4]), (.distance, "bases", [2, 4, 4]),
        ]
        for (kind, name, shape) in faults {
            let desk = try Desk(for: self, design: ToyDesign(adapter: .wholeSet, head: kind))
            let recognizer = try await desk.taught()
            var profile = await recognizer.profile
            let passes = desk.model.calls("classifier")
            try await recognizer.load(profile)
            expect(desk.model.calls("classifier"), passes)

            let (good, bundle) = (profile.index.state?.sha256, try XCTUnwrap(profile.index.state?.bundle))
            let state = try XCTUnwrap(profile.adaptation(forBundle: bundle))
            var head = state.head
            head[name] = shape.map { Tensor(shape: $0, values: Array(repeating: 1, count: elementCount($0)!)) }
            let spoiled = Adaptation(
                objects: state.objects, film: name == "film" ? nil : state.film, head: head, finder: [:])
            try profile.store(spoiled, bundle: bundle, model: "toy")
            XCTAssertNotEqual(profile.index.state?.sha256, good)
            try await recognizer.load(profile)
            expect(await recognizer.profile.index.state?.sha256, good)
        }
    }

    func testAHeadThatDoesNotAnswerForEveryObjectIsNamed() async throws {
        struct OneAnswer: Head {
            func fit(labels: [Int], outputs: (Int) throws -> [String: Tensor]) -> [String: Tensor] { [:] }
            func scorer(for state: [String: Tensor]) -> Scorer { { _ in Answer(scores: [1], match: [1]) } }
            func stateShapes(objects: Int, nonePhotos: Int) -> [String: [Int?]] { [:] }
        }
        try HeadRegistry.register(HeadKind(name: "one", settings: [], reads: { _ in [:] }, make: { _ in OneAnswer() }))
        let desk = try Desk(for: self)
        try ToyDesign().writeBundle(to: desk.bundle) { $0.replacingOccurrences(of: #"focus""#, with: #"one""#) }
        let recognizer = try await desk.open()
        try await recognizer.teach("red", photos: [asked])
        expect(try await recognizer.predict(asked).label, "red")
        try await recognizer.teach("blue", photos: Paint.blue.photos(1))
        await expectError(.graphFailed, "each of the 2 objects") { try await recognizer.predict(asked) }
    }

    func testProgressRisesToOneUnderEveryAdapter() async throws {
        for adapter in Manifest.AdapterKind.allCases {
            let (shares, report) = AsyncStream.makeStream(of: Double.self)
            let recognizer = try await Desk(for: self, design: ToyDesign(adapter: adapter)).taught()
            try await recognizer.teach("yellow", photos: Paint.yellow.photos(3)) { report.yield($0) }
            report.finish()
            let seen = await shares.reduce(into: []) { $0.append($1) }
            XCTAssertGreaterThan(seen.count, 12)
            expect(seen, seen.sorted())
            expect(seen.last, 1)
        }
    }

    func testAManifestThatDoesNotFitItsKindIsRefusedByName() async throws {
        let faults: [(ToyDesign.Head, String, String, String)] = [
            (.linear, #""adapter:set", "#, "", "requires no adapter"),
            (.linear, "adapter:set", "adapter:none", "nothing gives classifier its input film"),
            (.linear, "adapter:set", "adapter:film", "no set_encoder graph"),
            (.linear, "head:linear", "head:distance", "linear, is not among what it requires"),
            (.linear, #""context""#, #""other""#, "takes no context"),
            (.linear, "[4, 16, 3]", "[5, 16, 3]", "its input mask"),
            (.linear, "[4, 16, 3]", "[4, 16, 2]", "its input context"),
            (.linear, "[4, 16, 3]", "[4000000, 16, 3]", "out of range"),
            (.linear, "[1, 16, 3]", "[2, 16, 3]", "not those of one photo"),
            (.linear, #""weight_generator": "#, #""other": "#, "no weight_generator graph"),
            (.linear, #""mean""#, #""other""#, "nothing gives weight_generator"),
            (.linear, "[1, 5]", "[1, 6]", "no column"),
            (.linear, "match_distance", "other", "setting match_distance"),
            (.distance, "covariance", "other", "setting covariance"),
            (.distance, #""sharpness":2"#, #""sharpness":2e300"#, "sharpness is out of range"),
            (.distance, #""features""#, #""whole""#, "no features"),
        ]
        let folder = try Desk(for: self).bundle
        for (head, old, new, words) in faults {
            let design = ToyDesign(adapter: .wholeSet, head: head)
            _ = try await ToyModel(design).open(design.writeBundle(to: folder))
            try design.writeBundle(to: folder) { $0.replacingOccurrences(of: old, with: new) }
            await expectError(.damagedBundle, words) { try await ToyModel(design).open(folder) }
        }
    }

    /// tests/swift/coreml has the manifests that the exporter wrote for the same models as Core ML bundles.
    func testExportedManifestsOfEveryKindAreAccepted() throws {
        for kind in researchKinds {
            let onnx = try BundleFolder(researchBundle(kind), target: "onnx").manifest
            let file = repository.appendingPathComponent("tests/swift/coreml/\(kind).json")
            let coreML = try Manifest(Data(contentsOf: file), target: "coreml")
            for manifest in [onnx, coreML] {
                expect("\(manifest.adapter.rawValue)-\(manifest.head.kind)", kind)
                expect(try manifest.coreGraphs().sorted(), manifest.graphs.keys.sorted())
                XCTAssert(try manifest.makeHead { $1 } is ClassMeanHead)
            }
        }
    }
}
