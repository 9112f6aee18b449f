import AVFoundation
import SwiftUI
import UIKit

/// The live picture with things outlined on it. While it is on the screen it hands frames to `onFrame`, one at a time.
@MainActor
struct CameraView: View {
    private let status: CameraStatus
    private let boxed: [Seen]
    private let onPause: @MainActor () -> Void
    private let onFrame: @MainActor (Camera.Frame) async -> Void
    @Environment(\.scenePhase) private var scenePhase
    @Environment(\.openURL) private var openURL

    /// `onPause` is called whenever frames stop coming.
    init(
        status: CameraStatus, boxed: [Seen], onPause: @escaping @MainActor () -> Void,
        onFrame: @escaping @MainActor (Camera.Frame) async -> Void
    ) {
        self.status = status
        self.boxed = boxed
        self.onPause = onPause
        self.onFrame = onFrame
    }

    var body: some View {
        ZStack {
            if let problem = status.problem {
                Notice(title: t("No picture"), detail: problem.text) {
                    if problem == .denied {
                        Press(t("Open Settings")) { openSettings() }
                    }
                }
            } else {
                picture
            }
        }
        .task(id: scenePhase == .background) { await watch() }
    }

    private var picture: some View {
        CameraPreview()
            .overlay { Boxes(boxed: boxed) }
            .aspectRatio(Camera.aspect, contentMode: .fit)
            .clipShape(RoundedRectangle(cornerRadius: 16))
            .accessibilityElement(children: .ignore)
            .accessibilityLabel(t("Camera picture"))
            .accessibilityAddTraits(.isImage)
    }

    private func openSettings() {
        if let url = URL(string: UIApplication.openSettingsURLString) { openURL(url) }
    }

    private func watch() async {
        guard scenePhase != .background else { return }
        status.reset()
        do {
            for try await event in await Camera.shared.events() {
                switch event {
                case .frame(let frame):
                    status.show(nil)
                    // Nobody touches the screen while they sweep a room.
                    UIApplication.shared.isIdleTimerDisabled = true
                    await onFrame(frame)
                case .frozen:
                    onPause()
                    status.show(.frozen)
                }
            }
        } catch {
            if let problem = error as? CameraStatus.Problem { status.show(problem) }
        }
        onPause()
        UIApplication.shared.isIdleTimerDisabled = false
    }
}

@MainActor
private struct CameraPreview: UIViewRepresentable {
    func makeUIView(context: Context) -> PreviewView {
        let view = PreviewView()
        view.backgroundColor = .black
        return view
    }

    func updateUIView(_ view: PreviewView, context: Context) {}
}

/// Whichever of these came onto the screen last holds the camera's one layer. None of them touches the session.
private final class PreviewView: UIView {
    override func didMoveToWindow() {
        super.didMoveToWindow()
        guard window != nil else { return }
        layer.addSublayer(Camera.shared.preview)
        setNeedsLayout()
    }

    override func layoutSubviews() {
        super.layoutSubviews()
        let preview = Camera.shared.preview
        if preview.superlayer === layer { preview.frame = bounds }
    }
}
