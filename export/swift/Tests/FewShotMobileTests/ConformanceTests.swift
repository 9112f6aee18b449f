@_spi(Demo) @testable import FewShotMobile
import Foundation
import XCTest

@testable import TestSupport

/// Holds the package to the data in tests/conformance. Its README gives the form.
final class ConformanceTests: XCTestCase {
    private func cases<Case: Decodable>(_ type: Case.Type, _ name: String, _ key: String = "cases") throws -> [Case] {
        try conformance(name, key)
    }

    func testTheLimitsAndThresholdsAreTheSharedOnes() throws {
        var limits: [String: Int] = try conformance("rules", "limits")
        limits["videoSeconds"] = nil  // The package reads no video files.
        expect(
            limits,
            [
                "photoPixels": Limits.pixels, "objects": Limits.objects, "photos": Limits.photos,
                "nameLength": Limits.nameLength, "copySide": Limits.copyLongSide, "photoBytes": Limits.photoBytes,
                "indexBytes": Limits.jsonBytes, "profileBytes": Limits.profileBytes,
                "photoSide": Limits.photoSide, "entryGrowth": Limits.entryGrowth,
                "tensorValues": Limits.tensorValues, "headSetting": Int(Limits.headSetting),
            ])
        expect(try conformance("rules", "copies"), ["shortSide": Limits.copyShortSide, "pngPixels": Limits.pngPixels])
        let coaching: [String: Float] = [
            "darkBelow": Float(Thresholds.darkBelow), "blurredBelow": Float(Thresholds.blurredBelow),
            "repeatsBelow": Float(Thresholds.repeatsBelow), "strayBelow": Thresholds.strayBelow,
            "strayShare": Thresholds.strayShare, "confusedAbove": Thresholds.confusedAbove,
        ]
        expect(try conformance("rules", "coaching"), coaching)
        let rule = Smoother()
        let smoothing = [
            "memory": rule.memory, "maxStep": rule.maxStep, "enter": rule.enter, "leave": rule.leave,
            "quiet": rule.quiet,
        ]
        expect(try conformance("rules", "smoothing"), smoothing)
        expect(try conformance("rules", "answers"), ["strictness": Prediction.defaultStrictness])
        let reasons = [
            "vetoedBelow": Prediction.Reason.vetoedBelow, "closeFrom": Prediction.Reason.closeFrom,
            "plausibleFrom": Prediction.Reason.plausibleFrom,
        ]
        expect(try conformance("rules", "reasons"), reasons)
    }

    func testNamesAndPaths() throws {
        struct Name: Decodable {
            let why: String
            let typed: String
            let stored: String?
            let times: Int?
        }
        struct Path: Decodable {
            let path: String
            let allowed: Bool
        }
        for name in try cases(Name.self, "names", "names") {
            let found = try? Profile.validName(String(repeating: name.typed, count: name.times ?? 1))
            let wanted = name.stored.map { String(repeating: $0, count: name.times ?? 1) }
            // As bytes, since Swift takes both forms of an accent to be equal.
            XCTAssertEqual(found.map { Array($0.utf8) }, wanted.map { Array($0.utf8) }, name.why)
        }
        for each in try cases(Path.self, "names", "paths") {
            XCTAssertEqual(isContained(each.path), each.allowed, each.path.debugDescription)
        }
    }

    func testTheSizeOfACopy() throws {
        struct Case: Decodable {
            let photo: [Int]
            let copy: [Int]
        }
        for each in try cases(Case.self, "copies", "sizes") {
            let size = PhotoCopy.size(width: each.photo[0], height: each.photo[1])
            expect([size.width, size.height], each.copy)
        }
    }

    func testDarknessBlurAndRepeats() throws {
        struct Pair: Decodable {
            let first: String
            let second: String
            let difference: Double
            let repeats: Bool
        }
        var measured: [String: PhotoQuality] = [:]
        for picture in try cases(Picture.self, "quality", "pictures") {
            let quality = try picture.measured()
            XCTAssertEqual([quality.isDark, quality.isBlurred], [picture.dark, picture.blurred], picture.name)
            XCTAssertEqual(quality.sharpness, picture.sharpness, accuracy: 1e-4, picture.name)
            measured[picture.name] = quality
        }
        for pair in try cases(Pair.self, "quality", "pairs") {
            let (first, second) = (measured[pair.first]!, measured[pair.second]!)
            XCTAssertEqual(first.difference(from: second), pair.difference, accuracy: 1e-4, pair.second)
            XCTAssertEqual(first.repeats(second), pair.repeats, pair.second)
        }
    }

    func testTheReasonForWithholdingAName() throws {
        struct Case: Decodable {
            let why: String
            let picture: String
            let scores: [Float]
            let match: [Float]
            let kept: [Float]?
            let strictness: Double
            let reason: String?
        }
        let pictures = try cases(Picture.self, "quality", "pictures")
        for each in try cases(Case.self, "reasons") {
            let quality = try XCTUnwrap(pictures.first { $0.name == each.picture }).measured()
            let answer = Answer(scores: each.scores, match: each.match, kept: each.kept ?? [])
            var isMeasured = false
            let prediction = Prediction(answer, names: each.scores.indices.map { "\($0)" }, strictness: each.strictness)
            {
                isMeasured = true
                return quality
            }
            XCTAssertEqual(prediction.reason?.rawValue, each.reason, each.why)
            XCTAssertEqual([isMeasured, prediction.label == nil], [each.reason != nil, each.reason != nil], each.why)
        }
    }

    func testTheStoredStrictness() throws {
        struct Stored: Decodable {
            let why: String
            let fields: [String: JSON]
            let strictness: Double
        }
        struct Merging: Decodable {
            let why: String
            let ours: [String: JSON]
            let theirs: [String: JSON]
            let strictness: Double
        }
        let desk = try Desk(for: self)
        func opened(_ fields: [String: JSON]) throws -> Profile {
            var profile = Profile()
            profile.index.unknown = fields
            try profile.save(to: desk.profile)
            return try Profile(contentsOf: desk.profile)
        }
        for each in try cases(Stored.self, "strictness", "stored") {
            let profile = try opened(each.fields)
            XCTAssertEqual(profile.strictness(forModel: "fast"), each.strictness, each.why)
            XCTAssertEqual(profile.index.unknown, each.fields, each.why)
        }
        for each in try cases(Merging.self, "strictness", "merging") {
            let merged = try opened(each.ours).merging(opened(each.theirs))
            XCTAssertEqual(merged.strictness(forModel: "fast"), each.strictness, each.why)
        }
    }

    func testAReviewHoldsOutEachFold() throws {
        struct Case: Decodable {
            let why: String
            let labels: [Int]
            let heldOut: [[Int]]
        }
        for each in try cases(Case.self, "review", "folds") {
            let head = NotingHead()
            _ = try Review.answerHeldOut(head, labels: each.labels) { ["place": Tensor(shape: [$0], values: [])] }
            let taught = each.labels.indices.filter { each.labels[$0] >= 0 }
            XCTAssertEqual(head.scored, each.heldOut, each.why)
            XCTAssertEqual(head.fitted, each.heldOut.map { fold in taught.filter { !fold.contains($0) } }, each.why)
        }
    }

    func testAReviewFindsStraysAndConfusableObjects() throws {
        struct Case: Decodable {
            let why: String
            let labels: [Int]
            let answers: [[String: [Float]]?]
            let strays: [Int]
            let confusable: [[Int]]
        }
        for each in try cases(Case.self, "review", "findings") {
            let answers = each.answers.map { one in one.map { Answer(scores: $0["scores"]!, match: $0["match"]!) } }
            let review = Review(labels: each.labels, answers: answers)
            XCTAssertEqual(review.strays.sorted(), each.strays, each.why)
            for row in 0...each.labels.max()! {
                let others = each.confusable.filter { $0.contains(row) }.joined().filter { $0 != row }
                XCTAssertEqual(review.rivals(of: row), others, each.why)
            }
        }
    }

    func testSmoothing() throws {
        struct Case: Decodable {
            let why: String
            let rate: Double
            let score: Float
            let frames: String
            let states: String
        }
        let plain = PhotoQuality(.grey(side: 1) { _, _ in 128 })
        for each in try cases(Case.self, "smoothing") {
            var smoother = Smoother()
            var states = ""
            for (frame, letter) in each.frames.enumerated() {
                let scores: [Float] = letter == "b" ? [1 - each.score, each.score] : [each.score, 1 - each.score]
                let answer = Answer(scores: scores, match: letter == "-" ? [0, 0] : [1, 1])
                let prediction = Prediction(answer, names: ["a", "b"], strictness: 0.5) { plain }
                switch smoother.update(prediction, at: 100 + Double(frame) / each.rate) {
                case .looking: states += "?"
                case .noneOfThese: states += "-"
                case .object(let name): states += name
                }
            }
            XCTAssertEqual(states, each.states, each.why)
        }
    }

    func testAHeadPoolsFrames() throws {
        struct Case: Decodable {
            let head: String
            let frames: [[String: [Float]]]
            let pooled: [Float]
        }
        for each in try cases(Case.self, "pooling") {
            let context = HeadKind.Context(settings: .init(values: [:]), outputs: [:]) { $1 }
            let frames = each.frames.map { frame in frame.mapValues { Tensor(shape: [1, $0.count], values: $0) } }
            let pooled = try HeadRegistry.kind(named: each.head).make(context).poolFrames(frames)
            XCTAssertLessThan(largestDifference(pooled?["features"]?.values ?? [], from: each.pooled), 1e-5)
        }
    }

    func testAManifestIsAcceptedOrRefused() throws {
        for each in try cases(ManifestCase.self, "manifests") { try each.check() }
    }

    func testFormatsThatAreNotReadAndFilesThatEndTooSoon() throws {
        struct Case: Decodable {
            let why: String
            let file: Data
            let format: String?
            let ending: String?
        }
        for each in try cases(Case.self, "files", "formats") {
            XCTAssertEqual(UnreadFormat(each.file)?.rawValue, each.format, each.why)
        }
        for each in try cases(Case.self, "files", "endings") {
            XCTAssertEqual(Ending(of: each.file).rawValue, each.ending, each.why)
        }
    }

    func testAProfileIsReadAndWrittenAgainOrRefused() throws {
        struct Case: Decodable {
            let file: String
            let outcome: String
            let order: [[String?]]
        }
        let desk = try Desk(for: self)
        let bundle: String = try conformance("profiles", "bundle")
        for each in try cases(Case.self, "profiles") {
            let file = try Data(contentsOf: conformanceFolder.appendingPathComponent("profiles/\(each.file)"))
            guard each.outcome != "refused", each.outcome != "tooLarge" else {
                XCTAssertThrowsError(try Profile(file: file, named: each.file), each.file) {
                    XCTAssertEqual(($0 as? FewShotError)?.kind == .tooLarge, each.outcome == "tooLarge", each.file)
                }
                continue
            }
            let first = try Profile(file: file, named: each.file)
            try first.save(to: desk[each.file])
            XCTAssertLessThan(try Data(contentsOf: desk[each.file]).count, 2 * file.count, each.file)
            for profile in [first, try Profile(contentsOf: desk[each.file])] {
                let (ids, photos) = profile.lesson
                let names = ids.map { id in profile.objects.first { $0.id == id }?.name }
                let order: [[String?]] = photos.map { [$0.label < 0 ? nil : names[$0.label], $0.copy.sha256] }
                XCTAssertEqual(order, each.order, each.file)
                XCTAssertEqual(profile.adaptation(forBundle: bundle) != nil, each.outcome == "restored", each.file)
            }
            for object in first.objects {
                var renamed = first
                try renamed.rename(object.name, to: "another")
                var forgotten = first
                try forgotten.removeObject(named: object.name)
            }
        }
    }

    func testMerging() throws {
        struct Taught: Decodable, Equatable {
            let objects: [String: String]
            let none: String
            var ids: [String: String]?
        }
        struct Case: Decodable {
            let why: String
            let ours: Taught
            let theirs: Taught
            let merged: Taught
        }
        func copies(_ letters: String) throws -> [PhotoCopy] {
            try letters.utf8.map { try PhotoCopy(Photo(width: 1, height: 1, rgb: [$0, 0, 0]), codec: PNGCodec()) }
        }
        func letters(_ photos: [Profile.StoredPhoto]) throws -> String {
            String(decoding: try photos.map { try PNGCodec().decode($0.data).rgb[0] }.sorted(), as: UTF8.self)
        }
        func taught(_ side: Taught) throws -> Profile {
            var profile = Profile()
            for (name, digit) in side.ids ?? [:] {
                profile.index.objects.append(.init(id: String(repeating: digit, count: 32), name: name))
            }
            for (name, photos) in side.objects { try profile.add(copies(photos), to: name, recording: nil) }
            try profile.add(copies(side.none), to: nil, recording: nil)
            return profile
        }
        for each in try cases(Case.self, "merging") {
            let theirs = try taught(each.theirs)
            let profile = try taught(each.ours).merging(theirs)
            XCTAssertEqual(try profile.merging(theirs), profile, each.why)
            let objects = Dictionary(
                uniqueKeysWithValues: try profile.objects.map { ($0.name, try letters($0.photos)) })
            XCTAssertEqual(Taught(objects: objects, none: try letters(profile.nonePhotos)), each.merged, each.why)
        }
    }
}

private struct Picture: Decodable {
    let name: String
    let width: Int
    let height: Int
    let levels: [UInt8]
    let sharpness: Double
    let dark: Bool
    let blurred: Bool

    func measured() throws -> PhotoQuality {
        let rgb: [UInt8] = (0..<width * height * 3).map { index in
            let (y, x) = (index / 3).quotientAndRemainder(dividingBy: width)
            let place: Int = x + 2 * y + index % 3
            return levels[place % levels.count]
        }
        return PhotoQuality(try Photo(width: width, height: height, rgb: rgb))
    }
}

/// Notes the photos of each fit, and those then scored. The shape of a photo's only output is its place.
private final class NotingHead: Head {
    var fitted: [[Int]] = []
    var scored: [[Int]] = []

    func fit(labels: [Int], outputs: (Int) throws -> [String: Tensor]) throws -> [String: Tensor] {
        fitted.append(try labels.indices.map { try outputs($0)["place"]!.shape[0] })
        scored.append([])
        return [:]
    }

    func scorer(for state: [String: Tensor]) -> Scorer {
        return { [self] outputs in
            scored[scored.count - 1].append(outputs["place"]!.shape[0])
            return Answer(scores: [], match: [])
        }
    }

    func stateShapes(objects: Int, nonePhotos: Int) -> [String: [Int?]] { [:] }
}
