import Foundation
import XCTest

@testable import FewShotMobile
@testable import TestSupport

/// Swift's naming against Python's, on a small model that has a judge. tests/swift/naming_exchange.py writes the files.
///
/// The replay answers only the calls that Python made, so the pictures, the shortlists and the evidence are Python's.
final class NamingExchangeTests: XCTestCase {
    private let heads = ["graph", "focus"]

    private func open(_ head: String, profile: String? = nil, spoiling: String = "") async throws -> Recognizer {
        let bundle = try exchanged("naming.\(head)")
        let replay = try Replay(exchangedTensors("naming.calls"), of: bundle, spoiling: spoiling)
        return try await Recognizer.open(
            bundle: bundle, profile: profile.map(exchanged), loader: replay, codec: PNGCodec())
    }

    private func expectPythonsAnswers(from recognizer: Recognizer, _ head: String) async throws {
        let wanted = try exchangedTensors("naming.\(head)")
        let names = await recognizer.profile.objects.map(\.name).sorted()
        let rows = await recognizer.judgeRows()
        XCTAssertGreaterThan(names.count, try XCTUnwrap(rows))
        var (scores, match, boxes): (Vector, Vector, [CGRect]) = ([], [], [])
        for photo in try wanted.photos("ask") {
            let prediction = try await recognizer.predict(photo)
            scores += names.compactMap { prediction.scores[$0] }
            match += names.compactMap { prediction.objects[$0]?.match }
            boxes += names.compactMap { prediction.objects[$0]?.box }
        }
        // Most of both are next to zero, where only their logarithms tell them apart.
        for (name, values) in ["answer.scores": scores, "answer.match": match] {
            let logs = try [values.tensor.values, wanted.values(name)].map { $0.map { log($0 + 1e-4) } }
            XCTAssertLessThan(largestDifference(logs[0], from: logs[1]), 0.002, name)
        }
        let sides: [Float] = boxes.flatMap { [$0.minX, $0.minY, $0.width, $0.height] }.map { Float($0) }
        XCTAssertLessThan(largestDifference(sides, from: try wanted.values("answer.boxes")), 1e-5)
    }

    func testNamesFromPythonsStateAsPythonDoes() async throws {
        for head in heads {
            let recognizer = try await open(head, profile: "naming.\(head).python.fsm")
            expect(await recognizer.profile, try Profile(contentsOf: exchanged("naming.\(head).python.fsm")))
            try await expectPythonsAnswers(from: recognizer, head)
        }
    }

    func testRelearnsPythonsPhotosAndSavesThemForPython() async throws {
        for head in heads {
            var profile = try Profile(contentsOf: exchanged("naming.\(head).python.fsm"))
            profile.dropState()
            let recognizer = try await open(head)
            try await recognizer.load(profile)
            try await recognizer.save(to: exchanged("naming.\(head).swift.fsm"))
            try await expectPythonsAnswers(from: recognizer, head)
        }
    }

    func testVerifyPassesATrueBundleAndComparesAllThatTheHostDecides() async throws {
        for head in heads {
            let checked = try await open(head).verify().keys
            let golden = try Golden(BundleFolder(exchanged("naming.\(head)"), target: "onnx")).file.items.keys
            let given = ["name.photos", "name.glance.", "name.cells.", "name.look."]
            let compared = golden.filter { $0.hasPrefix("name.") && !given.contains(where: $0.hasPrefix) }
            XCTAssert(compared.contains("name.answer.boxes"))
            expect(Set(compared).subtracting(checked), [])
            expect(checked.filter { $0.hasPrefix("name.own.") }.count, Judge.Column.allCases.count + 2)
        }
    }

    func testVerifyNamesAFaultyJudge() async throws {
        let recognizer = try await open("focus", spoiling: "certainty")
        await expectError(.graphFailed, "judge.certainty differs from PyTorch") { try await recognizer.verify() }
    }

    func testVerifyNoticesALoopThatStrays() async throws {
        let recognizer = try await open("astray")
        await expectError(.graphFailed, "name.answer.kept differs from PyTorch") { try await recognizer.verify() }
    }

    func testAGraphHeadThatLacksWhatTheJudgeReadsIsRefused() async throws {
        let text = try String(contentsOf: exchanged("naming.graph/manifest.json"), encoding: .utf8)
        for name in ["whole_distance", "local_distance", "peak", "spread", "balance", "veto"] {
            let renamed = text.replacingOccurrences(of: "\(name)\"", with: "other\"")
            await expectError(.damagedBundle, "its judge needs") { try Manifest(Data(renamed.utf8), target: "onnx") }
            let withNoJudge = renamed.replacingOccurrences(of: #""judge""#, with: #""later""#)
            XCTAssertNoThrow(try Manifest(Data(withNoJudge.utf8), target: "onnx"))
        }
    }
}

extension Recognizer {
    fileprivate func judgeRows() -> Int? { engine.finderGraphs.map { Judge($0).rows } }
}
