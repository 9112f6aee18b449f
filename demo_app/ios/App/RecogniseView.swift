import FewShotMobile
import PhotosUI
import SwiftUI

@MainActor
struct RecogniseView: View {
    private let library: Library
    private let camera: CameraStatus
    @Bindable private var watch: Watch
    @AppStorage(Setting.strictness) private var strictness = Setting.defaultStrictness

    init(screens: Screens) {
        library = screens.library
        camera = screens.camera
        _watch = Bindable(wrappedValue: screens.watch)
    }

    var body: some View {
        if library.objects.isEmpty {
            NothingTaught()
        } else {
            live
        }
    }

    private var live: some View {
        VStack {
            picture
            whichName(on: Caption(text: watch.caption))
            tools.buttonStyle(.bordered).disabled(library.progress != nil)
        }
        .padding()
        .onAppear { watch.restart() }
        .accessibilityAction(.magicTap) { watch.sayAgain() }
        .confirmationDialog(
            t("What is it?"), isPresented: $watch.dispute.isPresent, titleVisibility: .visible,
            presenting: watch.dispute
        ) { dispute in
            ForEach(library.objects) { object in
                Button(object.name) { Task { await watch.correct(dispute, to: object) } }
            }
            if dispute.photo != nil {
                Button(noneOfYourThings) { Task { await watch.correct(dispute, to: nil) } }
            }
        } message: { dispute in
            Text(dispute.question)
        }
    }

    @ViewBuilder
    private var picture: some View {
        if let photo = watch.picked.photo {
            StillPicture(photo: photo, label: t("The photo that you picked"), boxed: watch.boxed)
        } else {
            CameraView(status: camera, boxed: watch.boxed) {
                watch.pause()
            } onFrame: { frame in
                await watch.see(frame.photo, at: frame.time, strictness: strictness)
            }
        }
    }

    /// On a view of its own, since the other dialog follows it at once.
    private func whichName(on caption: Caption) -> some View {
        caption.confirmationDialog(
            t("Which was wrong?"), isPresented: $watch.choices.isPresent, titleVisibility: .visible,
            presenting: watch.choices
        ) { choices in
            ForEach(Array(choices.enumerated()), id: \.offset) { each in
                Button(each.element.title) { Task { watch.choose(each.element) } }
            }
        }
    }

    @ViewBuilder
    private var tools: some View {
        if watch.aimedAt == nil {
            Press(t("That's wrong"), symbol: "hand.thumbsdown") { watch.disputeAnswer() }
                .accessibilityHint(t("Teaches the view behind the last answer as the right thing."))
            PickButtons(picked: watch.picked) { item in
                await watch.picked.open(strictness: strictness) { await item.photo() }
            }
        } else {
            Press(t("Add this view"), symbol: "camera") { await watch.addView() }
            Press(t("Cancel"), symbol: "xmark") { watch.restart() }
        }
    }
}
