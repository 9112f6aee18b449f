import Foundation
import XCTest

@testable import DemoCore
@testable import FewShotMobile
@testable import TestSupport

/// A round glow, with no edge anywhere.
private let softThing = Photo.grey(side: 64) { column, row in
    let (across, down) = (Double(column - 32), Double(row - 32))
    return 60 + Int(180 * exp(-(across * across + down * down) / 120))
}

final class ScreenTests: XCTestCase {
    func testFramingHints() {
        func hint(_ photo: Photo) -> Hint? { Hint.framing(Look(photo)) }
        expect(hint(Paint.red.photo(side: 64)), nil)
        expect(hint(Paint.red.photo(side: 64, x: 0.18, size: 0.3)), .left)
        expect(hint(Paint.red.photo(side: 64, x: 0.82, size: 0.3)), .right)
        expect(hint(Paint.red.photo(side: 64, y: 0.18, size: 0.3)), .up)
        expect(hint(Paint.red.photo(side: 64, y: 0.82, size: 0.3)), .down)
        expect(hint(Paint.red.photo(side: 64, size: 0.15)), .closer)
        expect(hint(Photo.grey(side: 64) { column, _ in column % 2 * 40 }), .tooDark)
        expect(hint(softThing), .blurred)
        expect(hint(wall), .blank)
    }

    func testAThingWithOnlySoftEdgesIsStillRecordedButADarkOneOrAWallIsNot() {
        func kept(_ photo: Photo) -> [Int] {
            var picker = FramePicker()
            let look = Look(photo)
            return (0..<8).filter { picker.judge(photo, look: look, at: Double($0)) == .keep(photo) }
        }
        expect(kept(Paint.red.photo(side: 64)), [1])
        expect(kept(softThing), [3])
        expect(kept(wall), [])
        expect(kept(Photo.grey(side: 64) { column, _ in column % 2 * 40 }), [])
    }

    @MainActor func testARecordingAsksForVarietyStopsByItselfAndTeaches() async throws {
        let phone = try await Phone(for: self, taught: false)
        let lesson = Lesson(library: phone.library)
        lesson.toggleRecording()
        for frame in 0..<16 { await lesson.see(Paint.red.photo(), at: Double(frame) / 4) }
        expect(lesson.photoCount, 1)
        expect(phone.said.last, Hint.anotherSide.text)
        for view in 0..<9 {
            let (x, y) = (0.3 + 0.2 * Double(view % 3), 0.3 + 0.2 * Double(view / 3))
            await lesson.see(Paint.red.photo(x: x, y: y), at: Double(5 + view))
        }
        expect(phone.said.last, "Recording finished, with 8 photos.")
        expect(phone.pulses.count, 8)

        await lesson.teach()
        expect(phone.library.problem, "Give it a name first.")
        lesson.name = "cup"
        await lesson.teach()
        XCTAssert(phone.said.last?.hasPrefix("Taught cup from 8 photos in ") == true)
        expect(phone.names, ["cup"])
        expect(lesson.photoCount, 0)
    }

    @MainActor func testUnreadableAndPoorPhotosAreNamed() async throws {
        let phone = try await Phone(for: self, taught: false)
        let lesson = phone.screens.lesson
        let (dim, black) = (
            Photo.grey(side: 16) { column, _ in column < 8 ? 5 : 30 }, Photo.grey(side: 16) { _, _ in 5 }
        )
        await phone.choose([Paint.red.photo(), dim, black, wall] + Array(repeating: nil, count: 10))
        let news = "Added 2 photos. I could not read number 5, 6 and 8 more. I can't see anything in number 3, 4."
        expect(phone.said, ["Reading 14 photos.", news])
        expect(lesson.remarks, [news])
        lesson.name = "cup"
        await lesson.teach()
        expect(lesson.remarks.dropFirst(), ["Photo 2 is dark. Take it again in more light."])
        expect(phone.said.last, lesson.remarks.joined(separator: " ") + " Now check it from further away.")
    }

    @MainActor func testWatchingSaysEachChangeOnceAndLearnsFromACorrection() async throws {
        let phone = try await Phone(for: self)
        let watch = Watch(library: phone.library)
        let frames = [Paint.red, .nothing, .blue].flatMap { Array(repeating: $0.photo(90), count: 12) }
        for (frame, photo) in frames.enumerated() { await watch.see(photo, at: Double(frame) / 4, strictness: 0.5) }
        expect(phone.said, ["red in the middle.", "None of your things", "blue in the middle."])
        XCTAssertNotNil(watch.boxed.first?.box)

        watch.disputeAnswer()
        await watch.correct(try XCTUnwrap(watch.dispute), to: nil)
        expect(phone.library.nonePhotos.count, 1)
        expect(watch.caption, "Looking…")
    }

    @MainActor func testSearchingLeadsToTheChosenObjectOnly() async throws {
        let phone = try await Phone(for: self)
        let search = Search(thing: try phone.thing("red").id, library: phone.library)
        let views = [Paint.blue.photo(), Paint.red.photo(x: 0.25), Paint.red.photo(size: 0.9)]
        var pulses: [[Pulse]] = []
        for photo in views {
            await phone.show(search, photo)
            pulses.append(phone.pulses)
            phone.pulses = []
        }
        expect(
            phone.said,
            ["Looking. Sweep slowly.", "Not in view. Sweep slowly.", "To the left.", "Right in front of you."])
        expect(pulses[0], [])
        let (aside, ahead) = (try XCTUnwrap(pulses[1].last), try XCTUnwrap(pulses[2].last))
        XCTAssert(aside.pan < -0.3 && abs(ahead.pan) < 0.1)
        XCTAssert(ahead.pitch > aside.pitch && ahead.strength > aside.strength && pulses[2].count > pulses[1].count)
    }

    @MainActor func testTheRaceRepeatsAllItsWorkAndLeavesTheThingsAlone() async throws {
        let phone = try await Phone(for: self)
        let (race, model) = (Race(library: phone.library), phone.desk.model)
        let graphs = ["trunk", "set_encoder", "film_generator", "classifier", "film_gradient"]
        let (before, profile) = (graphs.map(model.calls), await phone.library.recognizer?.profile)
        (race.objects, race.steps) = (2, 4)
        await race.run()
        // One call to warm up (two for the gradient), three amortized repeats of 10 photos, and 5 passes of tuning.
        expect(zip(graphs.map(model.calls), before).map { $0 - $1 }, [41, 31, 4, 41, 52])
        XCTAssert(phone.said.last?.contains("Fine-tuning for 4 steps took") == true)
        XCTAssert(try String(contentsOf: race.file, encoding: .utf8).contains(#""steps":4"#))
        expect(await phone.library.recognizer?.profile, profile)

        try ToyDesign().writeBundle(to: phone.desk.bundle) {
            $0.replacingOccurrences(of: #"gradient": {"#, with: #"x": {"#)
        }
        await phone.launch()
        expect(phone.screens.race.findings, race.findings)
        await race.prepare()
        XCTAssertNil(race.warning)
        await phone.screens.race.prepare()
        expect(phone.said.last, "This app's model has no fine-tuning, so only teaching will be timed.")
        await phone.screens.race.run()
        XCTAssert(phone.said.last?.hasSuffix("export the model with --fine-tuning.") == true)
    }

    @MainActor func testAResearchModelIsHeardWithoutABoxAndRacesAlone() async throws {
        let phone = try await Phone(for: self, design: ToyDesign(adapter: .absent, head: .linear))
        let watch = Watch(library: phone.library)
        for frame in 0..<4 { await watch.see(Paint.red.photo(90), at: Double(frame) / 4, strictness: 0.5) }
        expect(phone.said, ["red."])
        expect(phone.pulses, [.recognised])
        expect(watch.boxed.map(\.box), [nil])

        (phone.said, phone.pulses) = ([], [])
        let search = Search(thing: try phone.thing("red").id, library: phone.library)
        for paint in [Paint.blue, .red, .blue] {
            await phone.show(search, paint.photo(x: 0.25))
            expect(search.boxed, [])
        }
        expect(phone.said.dropFirst(), ["Not in view. Sweep slowly.", "In view.", "Not in view. Sweep slowly."])
        XCTAssert(phone.pulses.count > 2 && phone.pulses.allSatisfy { $0.pan == 0 })

        let race = Race(library: phone.library)
        race.objects = 2
        await race.run()
        XCTAssert(race.findings?.hasSuffix("This kind of model cannot be fine-tuned.") == true)
        XCTAssert(FileManager.default.fileExists(atPath: race.file.path))
    }

    func testAToneIsAWAVFileOfItsPitch() {
        let file = Array(Pulse(pitch: 1000, strength: 1).wav)
        func number(at start: Int, bytes: Int) -> Int {
            (0..<bytes).reduce(0) { $0 + Int(file[start + $1]) << (8 * $1) }
        }
        expect([number(at: 4, bytes: 4), number(at: 40, bytes: 4)], [file.count - 8, file.count - 44])
        let signs = stride(from: 45, to: file.count, by: 2).map { file[$0] >= 128 }
        let seconds = Double(signs.count) / Double(number(at: 24, bytes: 4))
        let crossings = zip(signs, signs.dropFirst()).filter { $0 != $1 }.count
        XCTAssertEqual(Double(crossings) / 2 / seconds, 1000, accuracy: 20)
    }
}
