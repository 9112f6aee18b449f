import FewShotMobile
import Foundation
import XCTest

@testable import DemoCore
@testable import TestSupport

/// The screens under a model that has a finder.
final class FinderScreenTests: XCTestCase {
    private let pair = Photo.scene(Patch(.blue, x: 0.82, y: 0.25, size: 0.3), Patch(.red, x: 0.16, y: 0.75, size: 0.17))
    private let dark = Photo.grey(side: 64) { column, _ in column % 2 * 20 }

    @MainActor private func phone() async throws -> Phone {
        let phone = try await Phone(for: self, design: ToyDesign(finds: true))
        (phone.strictness, phone.framesASecond) = (Caution.balanced.strictness, 2)
        return phone
    }

    @MainActor func testFindLeadsToASmallThingBesideAnotherAndSaysWhereItWasLost() async throws {
        let phone = try await phone()
        let search = Search(thing: try phone.thing("red").id, library: phone.library)
        await phone.show(search, pair, frames: 5)
        expect(search.boxed.map(\.name), ["red"])
        await phone.show(search, .scene(), frames: 6)
        expect(phone.said, ["To the left, far off.", "Lost it. It was to the left."])
        expect(search.boxed, [])
    }

    @MainActor func testFindKeepsAThingThatOverfillsTheViewUntilTheCameraTurnsAway() async throws {
        let phone = try await phone()
        let search = Search(thing: try phone.thing("red").id, library: phone.library)
        await phone.show(search, .scene(Patch(.red, size: 0.7)), frames: 3)
        phone.desk.model.intercept { _, outputs in
            for name in ["heat", "odds"] {
                let cold = outputs[name]?.values.map { _ in Float(-9) }
                outputs[name]?.values = cold ?? []
            }
        }
        await phone.show(search, .scene(Patch(.red, size: 2)), frames: 6)
        expect(search.caption, "Right in front of you.")
        await phone.show(search, .scene(), frames: 3)
        expect(search.caption, "Lost it. It was very close. Move back a little.")
    }

    @MainActor func testWordsAndTonesGoOnBetweenFramesAndStopWithTheCamera() async throws {
        let phone = try await phone()
        let search = Search(thing: try phone.thing("red").id, library: phone.library)
        await phone.show(search, .scene(Patch(.orange, size: 0.3)), frames: 2)
        (phone.said, phone.pulses) = ([], [])
        for tick in 1...40 { search.lead(at: phone.seconds + Double(tick) / 10) }
        expect(phone.said, ["Maybe straight ahead. Move closer to check."])
        XCTAssertGreaterThan(phone.pulses.count, 4)

        search.pause()
        (phone.said, phone.pulses) = ([], [])
        for tick in 5...20 { search.lead(at: phone.seconds + Double(tick)) }
        XCTAssert(phone.said.isEmpty && phone.pulses.isEmpty)
    }

    @MainActor func testRecogniseSaysEveryThingOnceAndNeverNoneInTheDark() async throws {
        let phone = try await phone()
        await phone.watch(pair, frames: 6)
        expect(phone.screens.watch.boxed.map(\.name), ["red", "blue"])
        await phone.watch(dark, frames: 8)
        expect(phone.said, ["red on the left, blue on the right.", "Too dark. Add light."])
    }

    @MainActor func testADisputeOverOneOfTwoThingsTeachesOnlyWhatIsRoundIt() async throws {
        let phone = try await phone()
        let watch = phone.screens.watch
        await phone.watch(pair, frames: 2)
        watch.disputeAnswer()
        let choices = try XCTUnwrap(watch.choices)
        expect(choices.map(\.title), ["red", "blue", "None, but you missed something"])
        watch.choose(choices[1])
        let dispute = try XCTUnwrap(watch.dispute)
        expect(dispute.photo.map { Look($0).appearance }, "blue on grey")
        await watch.correct(dispute, to: try phone.thing("green"))
        expect(try phone.thing("green").photos.count, 4)
    }

    @MainActor func testAStreamTakesUpAChangeOfTheThings() async throws {
        let phone = try await phone()
        await phone.watch(pair, frames: 2)
        await phone.library.forget(thing: try phone.thing("blue").id)
        await phone.library.rename(thing: try phone.thing("red").id, to: "apple")
        await phone.watch(pair, frames: 2)
        expect(phone.said.last, "apple on the left.")
    }

    @MainActor func testAPickedPhotoWorksInBoth() async throws {
        let phone = try await phone()
        let watch = phone.screens.watch
        await watch.picked.open(strictness: phone.strictness) { pair }
        await phone.watch(.scene(), frames: 6)
        expect(phone.said, ["Reading 1 photo.", "red on the left, blue on the right."])
        expect(watch.boxed.map(\.name), ["red", "blue"])
        watch.disputeAnswer()
        expect(watch.choices?.count, 3)

        let search = Search(thing: try phone.thing("blue").id, library: phone.library)
        let answers: [(Photo?, String)] = [
            (.scene(), "Not found in this photo."), (dark, "The photo is too dark to tell."),
            (pair, "It is at the top right."), (nil, "I could not read that photo."),
        ]
        for (photo, words) in answers {
            await search.pick(strictness: phone.strictness) { photo }
            expect(phone.said.last, words)
        }
        expect(search.boxed.map(\.name), ["blue"])
        await search.pick(strictness: phone.strictness) {
            search.picked.close()
            return pair
        }
        XCTAssertNil(search.picked.photo)
    }

    @MainActor func testTeachingEndsWithACheckFromFurtherAway() async throws {
        let phone = try await phone()
        let lesson = phone.screens.lesson
        lesson.name = "sun"
        await phone.choose([Paint.yellow.photo()])
        await lesson.teach()
        XCTAssert(lesson.canCheck && phone.said.last?.hasSuffix(" Now check it from further away.") == true)
        lesson.startCheck()
        await phone.check(.scene(Patch(.yellow, size: 0.7)), frames: 4)
        expect(phone.said.last, "I see it. Move further back.")
        await phone.check(.scene(Patch(.yellow, size: 0.25)), frames: 4)
        expect(phone.said.last, "I found sun from further away. It is ready.")
        XCTAssertFalse(lesson.checking.isUnderWay || lesson.canCheck)
    }

    @MainActor func testACheckThatFailsOffersItsViewsAndLearnsOnlyIfAsked() async throws {
        let phone = try await phone()
        let checking = phone.screens.lesson.checking
        phone.framesASecond = 1
        checking.start(thing: try phone.thing("blue").id)
        await phone.check(dark, frames: 10)
        expect(phone.said, ["Too dark. Add light."])

        let views = [0.45, 0.55].map { Photo.scene(Patch(.yellow, x: $0, size: 0.25)) }
        await phone.check(views[0], views[1], frames: 5)
        let offer = "I did not find blue. If it was in the middle of the view, I can learn from 2 photos of it."
        expect(phone.said.last, offer)
        checking.pause()
        XCTAssert(checking.offered == views && checking.caption == offer)
        expect(try phone.thing("blue").photos.count, 3)
        await checking.keepViews()
        expect(try phone.thing("blue").photos.count, 5)
        XCTAssert(checking.isUnderWay && checking.offered.isEmpty)

        await phone.screens.deleteEverything()
        XCTAssertFalse(checking.isUnderWay)
    }

    @MainActor func testAnUpdateRelearnsAloudAndLosesNothingIfItIsCutShort() async throws {
        let phone = try await Phone(for: self, taught: false, design: ToyDesign(finds: true))
        try await Desk(for: self).taught().save(to: phone.desk.profile)
        let before = try Data(contentsOf: phone.desk.profile)
        phone.desk.model.intercept { graph, _ in if graph == "finder_locate" { throw CancellationError() } }
        await phone.launch()
        expect(phone.said, [Relearning.explanation, "Learning your things was cancelled."])
        expect(try Data(contentsOf: phone.desk.profile), before)

        phone.desk.model.intercept(nil)
        phone.said = []
        await phone.launch()
        expect([phone.said.first, phone.said.last], [Relearning.explanation, "Your things are ready."])
        phone.said = []
        await phone.launch()
        await phone.watch(pair, frames: 2)
        expect(phone.said, ["red on the left, blue on the right."])
    }

    func testALongRelearningSaysHowFarItIs() {
        let start = Date(timeIntervalSince1970: 0)
        var relearning = Relearning(start: start)
        let said = (1...20).compactMap { relearning.news(of: Double($0) / 20, at: start + Double($0)) }
        expect(said, ["Learning your things again, 40%", "Learning your things again, 80%"])
    }
}
