import FewShotMobile
import SwiftUI

@MainActor
struct CheckView: View {
    private let checking: Checking
    private let camera: CameraStatus
    @AppStorage(Setting.strictness) private var strictness = Setting.defaultStrictness

    init(checking: Checking, camera: CameraStatus) {
        self.checking = checking
        self.camera = camera
    }

    var body: some View {
        VStack {
            Text(t("Check %@", checking.name ?? "")).font(.headline).accessibilityAddTraits(.isHeader)
            if checking.offered.isEmpty { live } else { offer }
            Press(t("Skip the check"), symbol: "xmark") { checking.stop() }
        }
        .buttonStyle(.bordered)
        .padding()
    }

    @ViewBuilder
    private var live: some View {
        CameraView(status: camera, boxed: checking.boxed) {
            checking.pause()
        } onFrame: { frame in
            await checking.see(frame.photo, at: frame.time, strictness: strictness)
        }
        if camera.problem == nil { Caption(text: checking.caption) }
    }

    @ViewBuilder
    private var offer: some View {
        HStack {
            ForEach(Array(checking.offered.enumerated()), id: \.offset) { each in
                StillPicture(photo: each.element, label: t("Photo %@", "\(each.offset + 1)"))
            }
        }
        Text(checking.caption)
        Press(t("Teach from %@", counted(checking.offered.count, "photo")), symbol: "checkmark.circle") {
            await checking.keepViews()
        }
        .buttonStyle(.borderedProminent)
        Press(t("Try again"), symbol: "arrow.clockwise") { checking.tryAgain() }
    }
}
