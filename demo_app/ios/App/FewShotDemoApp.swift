import CoreML
import FewShotMobile
import SwiftUI

@main
@MainActor
struct FewShotDemoApp: App {
    @State private var screens = Screens(
        library: Library(
            file: URL.applicationSupportDirectory.appendingPathComponent("Profile/My things.fsm"),
            inbox: URL.documentsDirectory.appendingPathComponent("Inbox"),
            feedback: DeviceFeedback(),
            // Not the GPU, whose work fails once the app is in the background, as when a call comes in mid-teaching.
            opener: { try await Recognizer.open(resource: "bundle-ios", computeUnits: .cpuAndNeuralEngine) }))

    var body: some Scene {
        WindowGroup {
            RootView(screens: screens)
        }
    }
}

/// The keys and defaults of the person's settings. They are stored, so the keys never change.
enum Setting {
    static let strictness = "strictness"
    static let defaultStrictness = Caution.balanced.strictness
    static let muted = "muted"
}
