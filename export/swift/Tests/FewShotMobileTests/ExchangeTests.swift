@_spi(Demo) @testable import FewShotMobile
import Foundation
import XCTest

@testable import TestSupport

/// Swift against the Python runtime. tests/swift/exchange.py writes the files, and pytest checks those written here.
final class ExchangeTests: XCTestCase {
    private let names = ["10", "2", "clé"]

    private func open(_ replay: Replay, profile: String? = nil) async throws -> Recognizer {
        try await Recognizer.open(
            bundle: tinyBundle, profile: profile.map(exchanged), loader: replay, codec: PNGCodec())
    }

    private func expectPythonsAnswers(from recognizer: Recognizer, lesson name: String = "lesson") async throws {
        let lesson = try exchangedTensors(name)
        var answers: [Answer] = []
        for photo in try lesson.photos("ask") {
            let prediction = try await recognizer.predict(photo)
            let sightings = names.map { prediction.objects[$0]! }
            let boxes: [CGFloat] = sightings.compactMap(\.box).flatMap { [$0.minX, $0.minY, $0.width, $0.height] }
            answers.append(
                Answer(
                    scores: names.map { Float(prediction.scores[$0]!) }, match: sightings.map { Float($0.match) },
                    boxes: boxes.map { Float($0) }))
        }
        try expectClose(answers, to: lesson, "answer")
    }

    func testAnswersFromPythonsProfileWithoutRelearning() async throws {
        // The tests' codec cannot decode Python's copies, so relearning would fail.
        try await expectPythonsAnswers(from: open(Replay(exchangedTensors("calls")), profile: "python.fsm"))
    }

    func testALaterVersionsGraphsAndTensorsArePassedOver() async throws {
        let (bundle, profile) = (try exchanged("later"), try exchanged("later.fsm"))
        let replay = try Replay(exchangedTensors("calls"))
        let recognizer = try await Recognizer.open(bundle: bundle, profile: profile, loader: replay, codec: PNGCodec())
        // Only the tiny bundle's graphs can be loaded, and the tests' codec cannot relearn Python's copies.
        await expectError(.damagedBundle, "no later_locate") {
            try replay.load("later_locate", from: .compiled(bundle))
        }
        try await expectPythonsAnswers(from: recognizer)
        try await recognizer.verify()
        expect(await recognizer.profile, try Profile(contentsOf: profile))
    }

    func testTeachesWhatPythonTeachesAndSavesItForPython() async throws {
        let (recognizer, lesson) = (try await open(Replay(exchangedTensors("calls"))), try exchangedTensors("lesson"))
        for name in names.reversed() { try await recognizer.teach(name, photos: lesson.photos(name)) }
        try await recognizer.teachNone(photos: lesson.photos("none"), oneRecording: true)
        try await expectPythonsAnswers(from: recognizer)
        try await recognizer.save(to: exchanged("swift.fsm"))
    }

    /// The lesson has more photos than the set adapter's cap, and than the features have dimensions.
    func testEveryResearchKindReadsPythonsStateRelearnsItAndVerifies() async throws {
        for kind in researchKinds {
            let (bundle, profile) = (researchBundle(kind), try exchanged("\(kind).python.fsm"))
            let replay = try Replay(exchangedTensors("\(kind).calls"), of: bundle)
            let recognizer = try await Recognizer.open(
                bundle: bundle, profile: profile, loader: replay, codec: PNGCodec())
            var taught = await recognizer.profile
            let pythons = try Profile(contentsOf: profile).index.state?.sha256
            expect(taught.index.state?.sha256, try XCTUnwrap(pythons))
            try await expectPythonsAnswers(from: recognizer, lesson: kind)

            taught.dropState()
            try await recognizer.load(taught)
            try await expectPythonsAnswers(from: recognizer, lesson: kind)
            try await recognizer.save(to: exchanged("\(kind).swift.fsm"))

            let steps = try await recognizer.verify().keys
            expect(steps.contains("film"), kind != "none-distance")
            expect(steps.contains("answer.columns"), kind == "film-linear")
        }
    }

    func testEditsTheProfileOfFormat1ForPython() async throws {
        let (edited, recognizer) = (try exchanged("edited.fsm"), try await Desk(for: self).open())
        try await recognizer.load(Profile(contentsOf: fixtureProfile))
        try await recognizer.forget("10")
        try await recognizer.rename("clé", to: "鍵 🔑")
        try await recognizer.save(to: edited)
    }

    func testVerifyPassesTrueGraphsAndNamesAFaultyOne() async throws {
        let errors = try await open(Replay(exchangedTensors("calls"))).verify()
        XCTAssert(Set(errors.keys).isSuperset(of: ["first.maps", "first.embedding", "film", "ask.local"]))
        let faulty = try await open(Replay(exchangedTensors("calls"), spoiling: "film"))
        await expectError(.graphFailed, "film differs from PyTorch by 0.1") { try await faulty.verify() }
    }

    func testFineTunesAsPythonDoes() throws {
        let (file, folder) = (
            try exchangedTensors("tuning"), try BundleFolder(Desk(for: self).bundle, target: "coreml")
        )
        let tuner = try Tuner(Graph(Tuner.graphName, in: folder, loader: Replay(exchangedTensors("gradients"))))
        let labels = try file.tensor("labels").values.map { Int($0) }
        let trunks = try labels.indices.map { try file.group("\($0).") }
        let tuned = try tuner.tune(file.tensor("start"), trunks: trunks, labels: labels, steps: 4)
        XCTAssertLessThan(relativeError(tuned.film.values, from: try file.tensor("film").values), 1e-5)
        XCTAssertLessThan(relativeError(tuned.losses.map { Float($0) }, from: try file.tensor("losses").values), 1e-5)
    }

    func testWritesABenchmarkResultForPython() async throws {
        let file = try exchanged("benchmark.json")
        try await Desk(for: self).open().benchmark(objects: 3, shots: 2, steps: 4).json().write(to: file)
    }

    func testResizesToPillowsBytesAndMeasuresQualityAsPythonDoes() throws {
        let file = try exchangedTensors("photos")
        let cases = file.items.keys.filter { $0.hasSuffix(".resized") }.map { $0.prefix { $0 != "." } }
        XCTAssertGreaterThan(cases.count, 5)
        for name in cases {
            let (photo, wanted) = (try file.photos("\(name).photo")[0], try file.photos("\(name).resized")[0])
            XCTAssert(photo.resized(width: wanted.width, height: wanted.height) == wanted, "\(name)")
            let (quality, measures) = (PhotoQuality(photo), try file.tensor("\(name).quality").values)
            expect(Float(quality.brightness), measures[0])
            XCTAssertEqual(Float(quality.sharpness), measures[1], accuracy: 1e-3)
            expect([quality.isDark, quality.isBlurred], [measures[2] == 1, measures[3] == 1])
        }
    }

    func testEveryHeadAgreesWithNumPyOnTasksOfEveryShape() throws {
        for name in ["focus", "linear", "euclidean", "mahalanobis"] {
            let manifest = try JSONDecoder().decode(Manifest.self, from: Data(contentsOf: exchanged("\(name).json")))
            let head = try manifest.makeHead { ["column": prototypeColumn(for: $1["mean"]!)] }
            try expectNumPysAnswers(from: head, in: exchangedTensors(name))
        }
    }

    private func expectNumPysAnswers(from head: any Head, in file: Safetensors) throws {
        let tasks = file.items.keys.filter { $0.hasSuffix(".labels") }.map { $0.prefix { $0 != "." } }
        XCTAssertGreaterThan(tasks.count, 5)
        for task in tasks {
            let labels = try file.tensor("\(task).labels").values.map { Int($0) }
            func outputs(_ photo: Int) throws -> [String: Tensor] { try file.group("\(task).\(photo).") }
            let score = head.scorer(for: try head.fit(labels: labels, outputs: outputs))
            let answers = try (0..<3).map { try score(outputs(labels.count + $0)) }
            try expectClose(answers, to: file, "\(task).answer")
            let heldOut = try Review.answerHeldOut(head, labels: labels, outputs: outputs)
            try expectClose(heldOut.compactMap { $0 }, to: file, "\(task).review")
        }
    }
}
